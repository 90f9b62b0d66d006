# For a workspace that is a git checkout of a Node project. It tags the release and leaves pushing to a person.
description: Prepare, test and tag a release
inputs:
  version: { description: "The new version, such as 1.4.0", pattern: '^\d+\.\d+\.\d+$' }
steps:
  - name: Start from a clean tree
    tool: shell
    with: { command: git status --short }
    verify:
      run: |
        test -z "$(git status --porcelain)" || { echo "There are uncommitted changes."; exit 1; }
        test -z "$(git tag --list "v$INPUT_VERSION")" || { echo "The tag v$INPUT_VERSION exists."; exit 1; }

  - name: Set the version and write the notes
    do: >
      Set the version in package.json to {{version}}. Add a section "## {{version}}" at the top of CHANGELOG.md that
      tells users what changed since the last tag. Change nothing else. Answer with that section.
    verify:
      run: |
        set -e
        test "$(node -p 'require("./package.json").version')" = "$INPUT_VERSION"
        grep -qF "## $INPUT_VERSION" CHANGELOG.md
        npm test
    signOff: true
    rollback: { run: git restore package.json CHANGELOG.md }

  - name: Commit and tag
    tool: shell
    with:
      command: git add package.json CHANGELOG.md && git commit -m "Release {{version}}" && git tag v{{version}}
    verify:
      run: test "$(git rev-parse "v$INPUT_VERSION^{commit}")" = "$(git rev-parse HEAD)"
