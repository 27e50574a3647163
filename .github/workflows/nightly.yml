name: Nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      seed:
        description: The seed. Leave it empty for a fresh one.
      time:
        description: How long each campaign runs.
        default: 1h

permissions:
  contents: read

env:
  TIME: ${{ inputs.time || '1h' }}

jobs:
  seed:
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    outputs:
      seed: ${{ steps.draw.outputs.seed }}
    steps:
      - id: draw
        env:
          GIVEN: ${{ inputs.seed }}
        run: printf 'seed=%d\n' "${GIVEN:-$SRANDOM}" >> "$GITHUB_OUTPUT"

  # These fail only if they give no verdict. A finding fails `report`, so that it is told once.
  campaign:
    needs: seed
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    strategy:
      fail-fast: false
      matrix:
        targets: ["builtin,direct", cubecl, cubek, naga, clad, slang, warp]
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/actions/setup
      - uses: ./
        with:
          name: campaign-${{ strategy.job-index }}
          time: ${{ env.TIME }}
          extras: cuda13
          arguments: --seed ${{ needs.seed.outputs.seed }} --targets ${{ matrix.targets }}
          fail-on-finding: false

  # To switch it on, set the repository variable GPU_RUNNER to the label of a self-hosted runner.
  gpu:
    if: vars.GPU_RUNNER != ''
    needs: seed
    runs-on: [self-hosted, "${{ vars.GPU_RUNNER }}"]
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/actions/setup
      - uses: ./
        with:
          name: campaign-gpu
          time: ${{ env.TIME }}
          extras: cuda13
          arguments: --seed ${{ needs.seed.outputs.seed }} --targets cuda,wgpu,direct:cuda,direct:wgpu
          fail-on-finding: false

  # The corpus fails only on what no entry expects. The others take too long for every change.
  tests:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        environment: [corpus, test-cubecl010, test-oldest]
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/actions/setup
      - run: tox -e ${{ matrix.environment }}

  faults:
    needs: seed
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/actions/setup
      - run: pip install .
      # A fault that this seed misses is a figure, and no finding.
      - name: Score the seeded faults
        env:
          SEED: ${{ needs.seed.outputs.seed }}
        run: |
          cubesmith faults score --targets cuda-host --own-profiles --seeds 1 --seed "$SEED" > score.txt || [ $? = 1 ]
          { echo '## Seeded faults'; sed 's/^/    /' score.txt; } >> "$GITHUB_STEP_SUMMARY"

  report:
    needs: [campaign, gpu]
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/actions/setup
      - run: pip install .
      - uses: actions/download-artifact@v8
        with:
          pattern: campaign-*
          path: results/campaigns
      - name: Merge, and fail on a new finding
        run: |
          cubesmith report results/campaigns --out results/report || status=$?
          if [ -f results/report/summary.md ]; then cat results/report/summary.md >> "$GITHUB_STEP_SUMMARY"; fi
          case ${status:=0} in
            0) ;;
            1) echo "::error title=cubesmith found a bug::The run's summary shows its kernel." ;;
            *) echo "::error title=cubesmith gave no verdict::This is a failure of a job, and no finding." ;;
          esac
          exit "$status"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: report
          path: results/report
