# What every example's run.sh starts with. It runs in the example's own folder.
set -eu

: "${PROVISO:=$(cd ../.. && pwd)/build/proviso}"
: "${PROVISO_DATA:=$(cd ../.. && pwd)/data}"
: "${PYTHON:=python3}"
: "${OUT:=$(cd ../.. && pwd)/build/examples/$(basename "$PWD")}"
export PROVISO PROVISO_DATA PYTHON OUT
mkdir -p "$OUT"

proviso() {
    "$PROVISO" "$@"
}

# Ends the example, with no error, unless each of these files of public data is there.
need_data() {
    for file in "$@"; do
        [ -e "$PROVISO_DATA/$file" ] && continue
        echo "Skipped: $file is not in $PROVISO_DATA. \`make data\` downloads it." >&2
        exit 0
    done
}

heading() {
    printf '\n== %s\n' "$*"
}

# Prints a command as a person would type it, then runs it.
show() {
    printf '\n$'
    for word in "$@"; do
        case $word in
        "$PROVISO") word=proviso ;;
        "$PYTHON") word=python ;;
        *"$OUT"/*) word="${word%%"$OUT"/*}\$OUT/${word#*"$OUT"/}" ;;
        *"$PROVISO_DATA"/*) word="${word%%"$PROVISO_DATA"/*}\$PROVISO_DATA/${word#*"$PROVISO_DATA"/}" ;;
        esac
        printf ' %s' "$word"
    done
    printf '\n'
    "$@"
}

# As `show`, for a command that must end with status 1: a requirement is not met.
show_unmet() {
    show "$@" && return 1
    [ $? = 1 ]
}
