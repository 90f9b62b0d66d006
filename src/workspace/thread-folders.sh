# Makes and removes a thread's folder. It runs in the folder that holds all of them, with STEP, SOURCE, ID and BRANCH set.
# It runs outside the sandbox, so it must run nothing that a repository's config or hooks name.
set -e
git() { command git -c core.hooksPath=/dev/null -c core.fsmonitor=false "$@"; }
has_branch() { git -C "$SOURCE" show-ref --quiet --verify "refs/heads/$BRANCH"; }

case $STEP in
make)
  if [ ! -e "$SOURCE/.git" ] && ! { [ -f "$SOURCE/HEAD" ] && [ -d "$SOURCE/objects" ]; }; then
    mkdir -p "$ID"
    exit
  fi
  if ! git -C "$SOURCE" rev-parse --quiet --verify HEAD >/dev/null; then
    echo "$SOURCE needs git, and a commit to start from."
    exit 1
  fi
  if [ ! -e "$ID/.git" ]; then
    has_branch || git -C "$SOURCE" branch --no-track "$BRANCH" HEAD
    # --force takes over the record of a worktree whose folder was deleted.
    git -C "$SOURCE" worktree add --quiet --force --no-checkout "$PWD/$ID" "$BRANCH"
  fi
  common=$(cd "$SOURCE" && cd "$(git rev-parse --git-common-dir)" && pwd -P)
  # The sandbox can only mount what exists.
  mkdir -p "$common/logs"
  [ -e "$common/packed-refs" ] || : >>"$common/packed-refs"
  printf '\ncommon:%s\nown:%s\n' "$common" "$(git -C "$ID" rev-parse --absolute-git-dir)"
  ;;
remove)
  rm -rf "./$ID"
  [ -n "$OWN" ] || exit 0
  rm -rf "$OWN"
  has_branch || exit 0
  if [ -n "$(git -C "$SOURCE" rev-list -1 "refs/heads/$BRANCH" --not --remotes HEAD)" ]; then
    echo unpushed
  else
    # git refuses if somebody has checked the branch out.
    git -C "$SOURCE" branch --quiet -D "$BRANCH" || true
  fi
  ;;
esac
