# Save as .github/workflows/landing.yml, in a repository that has cranepilot as a submodule.
name: landing
on: [pull_request]
jobs:
  campaign:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11" # on later ones, pybullet compiles for minutes
      - run: pip install ./cranepilot
      - run: >-
          cranepilot campaign my_crane.toml --sensor model --controller my_planner:PolePlacer
          --against base.jsonl --junit results/junit.xml --report results/report.html
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: landing
          path: results/
