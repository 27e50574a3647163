name: cubesmith
description: Fuzzes a GPU kernel compiler. A pull request fails only on what its base does not also do.

inputs:
  time:
    description: How long the campaign runs, such as 10m. The default is that of the project's settings.
  arguments:
    description: More options for `cubesmith fuzz`, split as a shell would split them. Nothing is expanded.
  base:
    description: The commit whose findings are excused. Give `none` to excuse nothing.
    default: ${{ github.event.pull_request.base.sha }}
  nightly:
    description: Whether to guide the search by the cases of earlier runs, and to tell what they found that is now fixed.
    default: ${{ github.event_name == 'schedule' || github.event_name == 'workflow_dispatch' }}
  fail-on-finding:
    description: With `false`, only a campaign that gives no verdict fails the step.
    default: "true"
  extras:
    description: Extras of cubesmith to install, such as cuda13.
  name:
    description: Of the artifact and the caches. Each job of a workflow needs its own.
    default: cubesmith
  working-directory:
    description: The folder of the project's settings.
    default: .

outputs:
  verdict:
    description: "`clean`, `finding`, or `broken` if the campaign gave no verdict."
    value: ${{ steps.fuzz.outputs.verdict }}
  results:
    description: The campaign's folder.
    value: ${{ steps.fuzz.outputs.results }}

runs:
  using: composite
  steps:
    - name: Install cubesmith
      shell: bash
      env:
        EXTRAS: ${{ inputs.extras }}
      run: python -m pip install --quiet "$GITHUB_ACTION_PATH${EXTRAS:+[$EXTRAS]}"

    - name: Keep the toolchains
      uses: actions/cache@v6
      with:
        path: |
          ${{ runner.temp }}/cubesmith-cache
          !${{ runner.temp }}/cubesmith-cache/checkouts
        key: ${{ inputs.name }}-toolchains-${{ runner.os }}-${{ github.action_ref }}-${{ hashFiles('**/Cargo.lock') }}
        restore-keys: ${{ inputs.name }}-toolchains-${{ runner.os }}-

    - name: Restore the last night
      if: inputs.nightly == 'true'
      uses: actions/cache/restore@v6
      with:
        path: ${{ runner.temp }}/cubesmith-nights/${{ inputs.name }}
        key: ${{ inputs.name }}-night-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: ${{ inputs.name }}-night-

    - name: Fuzz
      id: fuzz
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        TIME: ${{ inputs.time }}
        ARGUMENTS: ${{ inputs.arguments }}
        BASE: ${{ inputs.base }}
        NIGHTLY: ${{ inputs.nightly }}
        NAME: ${{ inputs.name }}
      run: bash "$GITHUB_ACTION_PATH/.github/fuzz.sh"

    - name: Upload the results
      if: ${{ !cancelled() && steps.fuzz.outputs.results != '' }}
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.name }}
        path: ${{ steps.fuzz.outputs.results }}
        if-no-files-found: ignore

    - name: Save this night
      if: inputs.nightly == 'true' && steps.fuzz.outputs.verdict != 'broken'
      uses: actions/cache/save@v6
      with:
        path: ${{ runner.temp }}/cubesmith-nights/${{ inputs.name }}
        key: ${{ inputs.name }}-night-${{ github.run_id }}-${{ github.run_attempt }}

    - name: Give the verdict
      shell: bash
      env:
        VERDICT: ${{ steps.fuzz.outputs.verdict }}
        FAIL_ON_FINDING: ${{ inputs.fail-on-finding }}
      run: |
        case $VERDICT in
          clean) ;;
          finding)
            echo "::error title=cubesmith found a bug::The run's summary shows its kernel."
            [ "$FAIL_ON_FINDING" = false ] ;;
          *)
            echo "::error title=cubesmith gave no verdict::This is a failure of the job, and no finding. The log says why."
            exit 2 ;;
        esac
