name: instructions

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  keepcut:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      # The free checks, which here are the repository's probes.
      - uses: ./
        with:
          max-tokens: 2000
