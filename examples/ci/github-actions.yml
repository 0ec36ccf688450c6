# Copy this to .github/workflows/witnessbox.yml, and change the three values under `env`.
# It needs the secret ANTHROPIC_API_KEY, and the variable WITNESSBOX_SOURCE: what pip should install, such as
# git+https://HOST/OWNER/witnessbox@COMMIT.
name: witnessbox

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read
  security-events: write

env:
  SUITE: pack:core
  AGENT: claude-code
  MODEL: ${{ vars.WITNESSBOX_MODEL }} # set this repository variable to anthropic/NAME

jobs:
  evaluate:
    # A pull request from a fork gets no secrets.
    if: github.event_name == 'push' || github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"

      - name: Install
        env:
          SOURCE: ${{ vars.WITNESSBOX_SOURCE }}
        run: pip install "$SOURCE"

      - name: Prepare the image and the agent
        run: witnessbox prepare "$SUITE" --agent "$AGENT" --backend docker

      - name: Fetch the last run of main
        uses: actions/cache/restore@v4
        with:
          path: runs/baseline
          key: witnessbox-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: witnessbox-

      # Status 1 (a case failed) and 3 (a case was undecided) are judged by the comparison below.
      - name: Run
        id: run
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        run: |
          status=0
          witnessbox run "$SUITE" --agent "$AGENT" --model "$MODEL" --backend docker --max-cost 20 --out runs/this || status=$?
          echo "status=$status" >> "$GITHUB_OUTPUT"
          case $status in 0 | 1 | 3) ;; *) exit "$status" ;; esac

      - name: Export
        run: |
          witnessbox report runs/this --format junit --out exports/junit.xml
          witnessbox report runs/this --format sarif --out exports/witnessbox.sarif
          witnessbox report runs/this --format markdown >> "$GITHUB_STEP_SUMMARY"

      - uses: actions/upload-artifact@v4
        with:
          name: witnessbox
          path: |
            runs/this
            exports

      # A private repository needs code scanning turned on for this.
      - uses: github/codeql-action/upload-sarif@v4
        continue-on-error: true
        with:
          sarif_file: exports/witnessbox.sarif
          category: witnessbox

      # With no earlier run, every case must pass. To demand that always, keep only `exit "$STATUS"`.
      - name: Compare with main
        env:
          STATUS: ${{ steps.run.outputs.status }}
        run: |
          if [ -d runs/baseline ]; then
            witnessbox compare runs/baseline runs/this --fail-on significant
          else
            exit "$STATUS"
          fi

      # Even a run with failures becomes the baseline, unless it stopped early.
      - name: Make this run the baseline
        id: baseline
        if: ${{ !cancelled() && github.event_name == 'push' }}
        run: |
          if [ "$(jq -r .status runs/this/evaluation_result.json)" = completed ]; then
            rm -rf runs/baseline && cp -r runs/this runs/baseline
            echo "ready=yes" >> "$GITHUB_OUTPUT"
          fi

      - uses: actions/cache/save@v4
        if: ${{ !cancelled() && steps.baseline.outputs.ready == 'yes' }}
        with:
          path: runs/baseline
          key: witnessbox-${{ github.run_id }}-${{ github.run_attempt }}
