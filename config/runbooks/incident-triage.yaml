description: Find out what is wrong, with evidence, and propose a way out
inputs:
  service: { description: Which service is in trouble, pattern: "^[a-z][a-z0-9-]*$" }
steps:
  - name: Gather evidence
    do: >
      Look at the logs, recent commits and configuration of {{service}}, and at any alert in this thread. Change nothing.
      Write incidents/{{service}}.md with the sections "## Symptoms", "## Timeline" and "## Evidence", quoting each
      log line that you rely on with its file.
    verify:
      run: |
        for section in Symptoms Timeline Evidence; do
          grep -q "^## $section" "incidents/$INPUT_SERVICE.md" || { echo "The section $section is missing."; exit 1; }
        done

  - name: Name the likely cause
    do: >
      Read incidents/{{service}}.md and add the sections "## Likely cause" and "## Mitigation". Say how sure you are,
      and what would prove you wrong. Propose the smallest step that can be undone, but do not take it.
    verify:
      review: >
        In incidents/{{service}}.md, the quoted evidence really is in the files named, the likely cause follows from
        it, and the mitigation is specific and can be undone.

  - name: Draft the status update
    do: >
      From incidents/{{service}}.md, answer with a status update of at most five sentences: impact, likely cause, next
      step. No blame, and no promise of a time.
    signOff: true
