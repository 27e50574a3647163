name: Publish
description: Shows a report's summary on the run's page, and uploads the whole folder.
inputs:
  name:
    description: The artifact's name.
    required: true
  folder:
    description: A campaign or a merged report.
    required: true
runs:
  using: composite
  steps:
    - run: cat "$FOLDER/summary.md" >> "$GITHUB_STEP_SUMMARY"
      shell: bash
      env:
        FOLDER: ${{ inputs.folder }}
    - uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.name }}
        path: ${{ inputs.folder }}
