# The steps work on files in keys/. To hand the key to a secret manager, make the switch a fixed call of your own tool.
description: Rotate a service's API key
inputs:
  service: { description: Which service, pattern: "^[a-z][a-z0-9-]*$" }
steps:
  - name: Write the new key
    # A fixed call, so that the key never passes through a model.
    tool: shell
    with:
      command: umask 077 && mkdir -p keys && od -An -N32 -tx1 /dev/urandom | tr -d ' \n' > keys/{{service}}.new
    verify:
      run: grep -Eqx '[0-9a-f]{64}' "keys/$INPUT_SERVICE.new" && ! cmp -s "keys/$INPUT_SERVICE.new" "keys/$INPUT_SERVICE.key"
    rollback: { run: 'rm -f "keys/$INPUT_SERVICE.new"' }

  - name: List who uses the key
    do: >
      Search the workspace for everything that uses the key of {{service}}. Do not open the files in keys/. Answer with
      the list, and with what must be restarted once the key has changed.
    signOff: true

  - name: Switch to the new key
    tool: shell
    with:
      command: >-
        cd keys && test -e {{service}}.new &&
        { test ! -e {{service}}.key || cp -p {{service}}.key {{service}}.old; } && mv {{service}}.new {{service}}.key
    verify:
      run: test ! -e "keys/$INPUT_SERVICE.new" && grep -Eqx '[0-9a-f]{64}' "keys/$INPUT_SERVICE.key"
    # While the new key is still waiting, nothing was switched, and an old key is from an earlier rotation.
    rollback: { run: 'test -e "keys/$INPUT_SERVICE.new" || cp -p "keys/$INPUT_SERVICE.old" "keys/$INPUT_SERVICE.key"' }

  - name: Announce
    do: Draft a two-sentence note that the key of {{service}} was rotated, and that the old one must now be revoked.
