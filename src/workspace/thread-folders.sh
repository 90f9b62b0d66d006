# Makes and removes a thread's folder. It runs in the folder that holds all of them, with STEP, SOURCE, ID and BRANCH set.
# It runs outside the sandbox, so it must run nothing that a repository's config or hooks name.
set -e
git() { command git -c core.hooksPath=/dev/null -c core.fsmonitor=false "$@"; }
has_branch() { git -C "$SOURCE" show-ref --quiet --verify "refs/heads/$BRANCH"; }
is_unpushed() { [ -n "$(git -C "$SOURCE" rev-list -1 "refs/heads/$1" --not --remotes HEAD --)" ]; }
# Ends the script if it is one that no worktree can be made of.
is_repository() {
  [ -e "$SOURCE/.git" ] || { [ -f "$SOURCE/HEAD" ] && [ -d "$SOURCE/objects" ]; } || return 1
  git -C "$SOURCE" rev-parse --quiet --verify HEAD >/dev/null && return
  echo "$SOURCE needs git, and a commit to start from."
  exit 1
}

case $STEP in
check)
  if is_repository; then echo repository; fi
  ;;
make)
  if ! is_repository; then
    mkdir -p "$ID"
    exit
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
  # The thread may have gone on to a branch of another name.
  last=$(git --git-dir="$OWN" symbolic-ref --quiet HEAD) || true
  last=${last#refs/heads/}
  if [ -n "$last" ] && [ "$last" != "$BRANCH" ] && is_unpushed "$last"; then echo "unpushed:$last"; fi
  rm -rf "$OWN"
  has_branch || exit 0
  if is_unpushed "$BRANCH"; then
    echo "unpushed:$BRANCH"
  else
    # git refuses if somebody has checked the branch out.
    git -C "$SOURCE" branch --quiet -D "$BRANCH" || true
  fi
  ;;
esac
