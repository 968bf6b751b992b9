# Copy this to .github/workflows/audit.yml. audit.md explains it.
name: audit

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read
  pull-requests: write
  security-events: write

concurrency:
  group: audit-${{ github.ref }}
  cancel-in-progress: true

env:
  # Pin a commit of custody that you have reviewed.
  CUSTODY_VERSION: latest
  BASE: ${{ github.event.pull_request.base.sha }}

jobs:
  audit:
    runs-on: ubuntu-latest
    steps:
      # The head, not the merge commit: that is what is published. The ledger stays outside the checkout.
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.head.sha || github.sha }}
          path: repo
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: stable
          cache: false
      - name: Install custody
        run: go install "github.com/custody/custody/cmd/custody@$CUSTODY_VERSION"
      - name: Take the accepted risks from a variable, which no pull request can edit
        env:
          ACCEPTED: ${{ vars.CUSTODY_ACCEPTED }}
        run: printf '%s\n' "$ACCEPTED" >accepted.toml

      - name: Fetch the baseline that main left
        if: env.BASE != ''
        uses: actions/cache/restore@v4
        with:
          path: baseline.custody
          key: custody-${{ env.CUSTODY_VERSION }}-${{ env.BASE }}
      - name: Or make it now
        if: env.BASE != '' && hashFiles('baseline.custody') == ''
        run: |
          git -C repo worktree add --detach ../base "$BASE"
          custody audit base --trial base --accepted accepted.toml
          custody export base --out baseline.custody

      - name: Audit
        id: audit
        run: |
          code=0
          custody audit repo --trial head --out audit --accepted accepted.toml \
            ${BASE:+--baseline baseline.custody --fail-on-new} || code=$?
          echo "code=$code" >>"$GITHUB_OUTPUT"
          [ "$code" != 1 ]

      # The token of a fork's pull request cannot write.
      - name: Publish to the pull request
        if: github.event.pull_request.head.repo.full_name == github.repository
        env:
          GITHUB_TOKEN: ${{ github.token }}
          PULL: ${{ github.event.pull_request.number }}
        run: custody audit publish head --pull "$PULL"
      - name: Publish to the branch
        if: github.event_name == 'push'
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: |
          custody audit publish head --branch "$GITHUB_REF_NAME"
          custody export head --out baseline.custody
      - name: Leave the baseline
        if: github.event_name == 'push'
        uses: actions/cache/save@v4
        with:
          path: baseline.custody
          key: custody-${{ env.CUSTODY_VERSION }}-${{ github.sha }}

      - name: Fail on new findings, or on a partial audit
        env:
          CODE: ${{ steps.audit.outputs.code }}
        run: exit "$CODE"
