# The far end of a remote workspace. bash reads this text from its input, and then requests, so nothing is installed.
# A request is a count, that many words, and any bytes that the operation reads. The count and each word end in NUL, so
# no word is ever parsed by a shell. An answer is text, then the token, a status and the error text, then the token again.

IFS= read -rd '' token
unset BASH_ENV ENV CDPATH SSH_AUTH_SOCK RIPGREP_CONFIG_PATH "${!GIT_@}"
# A relative entry would let a file in the workspace pose as `ls`.
IFS=: read -ra folders <<<"$PATH"
PATH=
for folder in "${folders[@]}"; do [[ $folder == /* ]] && PATH+=${PATH:+:}$folder; done
export LANG=${LANG:-C.UTF-8}
[[ $HOME != /* || -d $HOME ]] || mkdir -p -- "$HOME" 2>/dev/null

say() { printf '%s\0' "$@"; }
fail() {
  echo "$1" >&2
  exit 1
}

# Sets `target` to where $2 leads from the folder $1, through all links, even if nothing is there.
follow() {
  local here=${1%/} rest=$2 part links=0 steps=0
  [[ $rest == /* ]] && here=
  unstable=
  while [[ -n $rest ]]; do
    part=${rest%%/*}
    if [[ $rest == */* ]]; then rest=${rest#*/}; else rest=; fi
    [[ -z $part || $part == . ]] && continue
    [[ $part == .. ]] && here=${here%/*} && continue
    [[ -d $here/ && ! -x $here/ ]] && problem=EACCES && return 1
    [[ $here/$part/ == /proc/* ]] || ((++steps >= 500)) && unstable=1
    if [[ -L $here/$part ]]; then
      ((++links > 40)) && problem=ELOOP && return 1
      IFS= read -rd '' part < <(readlink -z -- "$here/$part") || { problem=EIO && return 1; }
      [[ $part == /* ]] && here=
      rest=$part/$rest
    else
      here+=/$part
    fi
  done
  target=${here:-/}
}

say_kind() {
  if [[ -L $1 ]]; then say link; elif [[ -f $1 ]]; then say file; elif [[ -d $1 ]]; then say folder; elif [[ -e $1 ]]; then say other; else say ""; fi
}

# Prints at most $3 bytes of the file $1 from byte $2, or all that follow.
bytes_of() { dd if="$1" iflag=nofollow,nonblock,skip_bytes,count_bytes skip="$2" ${3:+count="$3"} bs=1M status=none; }

# Says what this machine lacks.
op_lacks() {
  ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 404)) || say "bash 4.4"
  [[ $(stat --version) == *coreutils* ]] || say "GNU coreutils"
  [[ $(find --version) == *GNU* ]] || say "GNU findutils"
  [[ $(echo a | grep -P 'a(?!b)') == a ]] || say "GNU grep"
} 2>/dev/null

# Says the id in the file $1. A disk that has none yet gets $2.
op_disk_id() {
  [[ -s $1 ]] || { mkdir -p -- "${1%/*}" && echo "$2" >"$1"; } || exit
  say "$(head -c 100 -- "$1")"
}

# Makes the folder $1. Says where it is, where $2 leads from there or else why not, and where the other paths lead.
op_follow() {
  [[ -d $1 ]] || mkdir -p -- "$1" || exit
  follow / "$1" || fail "$1 cannot be reached ($problem)."
  local root=$target path
  say "$root"
  if follow "$root" "$2"; then say "$target"; else say "$problem"; fi
  for path in "${@:3}"; do if follow "$root" "$path"; then say "$target"; else say "$path"; fi; done
}

op_stat() {
  local above=$1
  [[ -e $1 || -L $1 ]] && exec stat --printf '%f\0%s\0%s-%.9Y-%.9Z\0' -- "$1"
  while [[ -n $above && ! -e $above ]]; do above=${above%/*}; done
  if [[ -d $above/ ]]; then say missing; else say blocked; fi
}

op_read() {
  say_kind "$1"
  [[ -f $1 && ! -L $1 ]] || exit 0
  [[ -r $1 ]] || { say EACCES && exit 0; }
  say ""
  bytes_of "$@" | base64 -w0
  ((PIPESTATUS[0] == 0)) && say ""
}

op_lines() {
  [[ -f $1 && -r $1 ]] || fail "The file cannot be opened."
  bytes_of "$1" "$2" 2>/dev/null | head -n "$3" | wc -lc
}

# Replaces $1 by $3 bytes of input, by way of the temporary file $2.
op_replace() {
  mkdir -p -- "${1%/*}/" || exit
  trap 'rm -f -- "$temporary"' EXIT
  temporary=$2
  [[ -e $1 ]] && umask 077
  head -c "$3" | dd of="$2" conv=excl,fsync bs=1M status=none || exit
  # A lost connection looks like the end of the input.
  [[ $(stat -c %s -- "$2") == "$3" ]] || fail "The content was cut short."
  if [[ -e $1 ]]; then
    chown --reference="$1" -- "$2" 2>/dev/null
    chmod --reference="$1" -- "$2" && chmod ug-s -- "$2" || exit
  fi
  mv -fT -- "$2" "$1"
}

op_create() {
  mkdir -p -- "${1%/*}/" || exit
  if [[ -e $1 || -L $1 ]]; then say taken; else dd if=/dev/null of="$1" conv=excl status=none || { [[ -e $1 ]] && say taken; }; fi
}

op_append() { head -c "$2" | dd of="$1" oflag=append,nofollow conv=notrunc,nocreat bs=1M status=none; }

op_delete() { rm -rf -- "$1"; }

op_walk() { find "$1" -type f -printf '%p\0%s\0%T@\0' 2>/dev/null || true; }

# Lists the files below $1 whose paths match the expression $2, outside the folders that the other words name.
op_find() {
  local name skipped=()
  for name in "${@:3}"; do skipped+=(-type d -name "$name" -prune -o); done
  find "$1" -mindepth 1 "${skipped[@]}" -type f -printf '%P\0' 2>/dev/null | LC_ALL=C.UTF-8 grep -azP -e "$2"
  (($? < 2))
}

# Says which of the files in the folder $1 may be other than plain UTF-8.
op_unusual() {
  local file readable=()
  cd -- "$1" || exit
  for file in "${@:2}"; do
    if [[ -f $file && -r $file && ! -L $file ]]; then readable+=("$file"); else say "$file"; fi
  done
  ((${#readable[@]})) || exit 0
  grep -laZP -e '\x00|%PDF-|PK\x03\x04|\x1b\$' -- "${readable[@]}"
  LC_ALL=C.UTF-8 grep -laZxv -e '.*' -- "${readable[@]}"
  true
}

# For each file in $1 that matches $2: its name, the byte of each line's first match, and each line's number and byte.
op_search() {
  local file pattern=$2
  matches() { LC_ALL=C.UTF-8 grep -aP -e "$pattern" "$@"; }
  cd -- "$1" || exit
  matches /dev/null
  (($? < 2)) || exit
  while IFS= read -rd '' file; do
    say "name $file"
    matches -nbo -m 200 -- "$file" | cut -d: -f1,2 | sort -snu -t: -k1,1 | tr ':\n' '=\0'
    matches -nb -C "$3" -- "$file" | grep -aoE '^[0-9]+[:-][0-9]+' | tr '\n' '\0'
  done < <(matches -lZ -- "${@:4}")
}

op_home() { say "$HOME"; }

op_kinds() { for path; do say_kind "$path"; done; }

# For each path after $1: where it leads, whether that is unstable, what is there, and its bytes if there are at most $1.
op_locate() {
  for path in "${@:2}"; do
    follow / "$path" || { say "" "" "" - && continue; }
    say "$target" "$unstable"
    say_kind "$target"
    if (($1 >= 0)) && [[ -f $target ]] && (($(stat -c %s -- "$target") <= $1)); then
      base64 -w0 -- "$target" || exit
      say ""
    else say -; fi
  done
}

# For each folder after $1: its entries, then "/" or, if it is unreadable or follows $1 entries, "/!".
op_entries() {
  local left=$1 entries
  for folder in "${@:2}"; do
    if ((left < 0)) || [[ -d $folder && ! (-r $folder && -x $folder) ]]; then say '/!' && continue; fi
    entries=()
    [[ -d $folder ]] && mapfile -td '' entries < <(find "$folder/" -mindepth 1 -maxdepth 1 -printf '%y%f\0' || say '/!')
    ((left -= ${#entries[@]}))
    say "${entries[@]}" /
  done
}

# Runs git in $1 on $2 bytes of input, with $3 variables and then its arguments.
op_git() {
  cd -- "$1" || exit
  (($3 == 0)) || export "${@:4:$3}"
  head -c "$2" | { timeout 5 git "${@:4+$3}" && cat >/dev/null; }
}

# Sets `tree` to the processes that stem from `leader`, by group, parent or mark.
find_tree() {
  local file stat id parent group grew=1
  local -A parents=() members=()
  for file in /proc/[0-9]*/stat; do
    read -r stat <"$file" || continue
    id=${stat%% *}
    read -r _ parent group _ <<<"${stat##*) }"
    parents[$id]=$parent
    ((group == leader)) && members[$id]=1
  done
  for file in $(grep -lzxF "THREADHAND_PROCESS=$mark" /proc/[0-9]*/environ); do members[${file//[!0-9]/}]=1; done
  while ((grew)); do
    grew=0
    for id in "${!parents[@]}"; do [[ -z ${members[$id]} && -n ${members[${parents[$id]}]} ]] && members[$id]=1 grew=1; done
  done
  tree=("-$leader" "${!members[@]}")
}

end_tree() {
  # The group is frozen during the search. A parent that died would hide its children, and a script must not go on.
  kill -STOP -- "-$leader"
  find_tree
  kill -TERM -- "${tree[@]}"
  kill -CONT -- "-$leader"
  for _ in 1 2 3 4 5; do kill -0 "$leader" && sleep 0.1; done
  kill -KILL -- "${tree[@]}"
  find_tree
  kill -KILL -- "${tree[@]}"
}

# bash misses a signal that comes just as `read -t` begins to wait, so it is sent until the watcher is gone.
end_watcher() { while kill "$watcher"; do sleep 0.01; done; }

# Runs the command $4 in $1, with the other words as variables. A line of input, its end, or $2 seconds end the command.
op_run() {
  local mark=$3 leader watcher status
  cd -- "$1" 2>&1 || exit
  set -m
  (export "${@:5}" "THREADHAND_PROCESS=$mark" && exec bash --norc --noprofile -c -- "$4") </dev/null 2>&1 &
  leader=$!
  set +m
  { read -rt "$2"; trap '' TERM; end_tree; } <&0 >/dev/null 2>&1 &
  watcher=$!
  wait "$leader"
  status=$?
  end_watcher
  kill -KILL -- "-$leader"
  exit "$status"
} 2>/dev/null

# As op_run, but lines of input go to the command until an empty one ends it, and the end of its errors is the complaint.
op_dialog() {
  local mark=$3 leader watcher status line
  cd -- "$1" || exit
  exec 4<> <(:) 5> >(tail -c 400 >&2) 2>/dev/null
  set -m
  (export "${@:5}" "THREADHAND_PROCESS=$mark" && exec bash --norc --noprofile -c -- "$4") <&4 2>&5 4>&- 5>&- &
  leader=$!
  set +m
  exec 5>&-
  {
    # A command that has stopped reading must not keep the empty line from being seen.
    while LC_ALL=C IFS= read -rt "$2" line && [[ -n $line ]]; do printf '%s\n' "$line" | timeout 30 cat >&4 || break; done
    trap '' TERM
    end_tree
  } <&0 >/dev/null &
  watcher=$!
  wait "$leader"
  status=$?
  end_watcher
  end_tree
  exit "$status"
}

exec 3>&1
printf %s "$token"
# It ends by itself, in case its connection was lost unnoticed.
while LC_ALL=C IFS= read -rd '' -t 300 count; do
  words=()
  for ((; count > 0; count--)); do
    LC_ALL=C IFS= read -rd '' word || exit
    words+=("$word")
  done
  complaint=$(
    [[ ${words[0]} == run || ${words[0]} == dialog ]] || export LC_ALL=C
    "op_${words[0]}" "${words[@]:1}" 2>&1 >&3 3>&-
  )
  printf '%s%s %s%s' "$token" "$?" "${complaint:0:2000}" "$token"
done
