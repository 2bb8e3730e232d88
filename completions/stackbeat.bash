# shellcheck shell=bash
# The words come from the command's own help, so they always match its version.
_stackbeat() {
  local word=$2 previous=$3 help words=
  if ((COMP_CWORD == 1)); then
    words="--help --version $("$1" --help 2>/dev/null | sed -n 's/^  \([a-z]*\)   *[A-Z].*/\1/p')"
  elif [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " != *' -- '* ]]; then
    help=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null)
    if [[ $word == -* ]]; then
      words="--help $(sed -n 's/^  \(-., \)\{0,1\}\(--[a-z-]*\).*/\2/p' <<<"$help")"
    elif [[ $previous =~ ^--[a-z-]+$ ]]; then
      words=$(sed -n "s/^  $previous WORD.*: \([a-z, -]*\) \[.*/\1/p" <<<"$help" | tr -d ,)
    fi
  fi
  # shellcheck disable=SC2207 # they have no blanks, and older shells lack mapfile
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}
complete -o default -F _stackbeat stackbeat
