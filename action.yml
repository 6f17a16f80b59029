name: wfx
description: Check and test Claude Code workflow scripts for no tokens, and show what a change does to their cost
inputs:
  scripts:
    description: Scripts for `wfx check`, a path or pattern a line. With none, nothing is checked
  test:
    description: Whether to run `wfx test`. With false and no scripts, the action only puts wfx on the PATH
    default: "true"
  fixtures:
    description: Fixtures or folders for `wfx test`, one a line. The default is that of the command
  max-increase:
    description: Fail if a change makes a fresh run dearer by more than this, as for `wfx test --max-increase`
  junit:
    description: A file to write the test results to, as JUnit XML
  working-directory:
    description: Where to run
    default: .
runs:
  using: composite
  steps:
    - name: Download wfx
      id: download
      shell: bash
      env:
        RELEASES: ${{ github.server_url }}/${{ github.action_repository }}/releases/download
      run: |
        cd "$GITHUB_ACTION_PATH"
        version=$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml)
        status=0
        bash .github/action/download "$RELEASES/v$version" "$RUNNER_TEMP/wfx/bin" || status=$?
        if [ "$status" = 3 ]; then
          echo "source=$(find Cargo.* crates -type f | sort | git hash-object --stdin-paths | git hash-object --stdin)" >>"$GITHUB_OUTPUT"
        elif [ "$status" != 0 ]; then
          exit "$status"
        fi
        echo "$RUNNER_TEMP/wfx/bin" >>"$GITHUB_PATH"
    - name: Look for an earlier build, since there is no release
      id: cache
      if: steps.download.outputs.source
      uses: actions/cache@v6
      with:
        path: ${{ runner.temp }}/wfx
        key: wfx-${{ runner.os }}-${{ runner.arch }}-${{ steps.download.outputs.source }}
    - name: Build wfx
      if: steps.download.outputs.source && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: cargo install --locked --path "$GITHUB_ACTION_PATH" --root "$RUNNER_TEMP/wfx"
    - name: Run wfx
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        SCRIPTS: ${{ inputs.scripts }}
        TEST: ${{ inputs.test }}
        FIXTURES: ${{ inputs.fixtures }}
        MAX_INCREASE: ${{ inputs.max-increase }}
        JUNIT: ${{ inputs.junit }}
      run: bash "$GITHUB_ACTION_PATH/.github/action/run"
