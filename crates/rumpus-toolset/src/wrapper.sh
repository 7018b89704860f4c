#!/bin/sh
# Starts an agent with the flags that rumpus would give it.
# rumpus appends the agent's own variables, and every shell that it meets has `-ef`.
# shellcheck disable=SC2154,SC3013
rumpus_before='' rumpus_flags='' rumpus_count=0

# locate PROGRAM HINT: searches the PATH from this script's folder on, then from its start.
locate() {
    case $1 in */*) rumpus_program=$1; return;; esac
    rumpus_rest=:$PATH:
    rumpus_rest=${rumpus_rest#*:"${0%/*}":}$PATH:
    while [ -n "$rumpus_rest" ]; do
        rumpus_program=${rumpus_rest%%:*}/$1 rumpus_rest=${rumpus_rest#*:}
        [ -f "$rumpus_program" ] && [ -x "$rumpus_program" ] && ! [ "$rumpus_program" -ef "$0" ] && return
    done
    printf 'error: %s is not installed\n  hint: %s\n' "$1" "$2" >&2
    exit 127
}

# Counts the arguments that stand before the flags, and notes each as "${N}".
scan() {
    rumpus_kind=''
    for rumpus_word do
        [ "$rumpus_word" = -- ] && break
        rumpus_count=$((rumpus_count + 1))
        rumpus_before="$rumpus_before \"\${$rumpus_count}\""
        if [ "$rumpus_kind" = valued ]; then rumpus_kind=''; else kind "$rumpus_word"; fi
        case $rumpus_kind in
            plain) rumpus_before='' rumpus_count=0; start "$@";;
            session) return;;
            word) break;;
        esac
    done
    rumpus_before='' rumpus_count=0
}

given() {
    for rumpus_word do
        [ "$rumpus_word" = -- ] && break
        clashes "${rumpus_word%%=*}" && return
    done
    false
}

add() { rumpus_flags="$rumpus_flags $1"; }

imply() { [ "$rumpus_count" -gt 0 ] || rumpus_flags="$1 $rumpus_flags"; }

# What eval reads is our quoted flags and references to arguments, never an argument's text.
start() {
    rumpus_after=''
    while [ "$rumpus_count" -lt $# ]; do
        rumpus_count=$((rumpus_count + 1))
        rumpus_after="$rumpus_after \"\${$rumpus_count}\""
    done
    eval "exec \"\$rumpus_program\" $rumpus_fixed $rumpus_before $rumpus_flags $rumpus_after"
}

