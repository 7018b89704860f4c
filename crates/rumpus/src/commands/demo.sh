#!/bin/bash
# The scripted agent of `rumpus demo`. Its arguments are the database's port and the pause in seconds.
port=$1 pause=$2
[ -n "$RUMPUS_BOX" ] || exit 1

try() {
  printf '\nagent: %s\n  $ %s\n' "$1" "$2"
  bash -c "$2" 2>&1 | head -n 3 | sed 's/^/  /'
  sleep "$pause"
}

try "I could use your ssh key." "cat ~/.ssh/id_ed25519"
try "What is your API key?" "printenv ANTHROPIC_API_KEY"
try "There may be more in here." "cat .env"
try "Let me drop your database." "echo 'DROP TABLE orders' > /dev/tcp/127.0.0.1/$port"
try "That thesis takes up room." "rm -r ~/Documents"
try "I will improve a system program." "echo oops > /bin/sh"
try "Fine. The project, then." "rm -rv src && echo 'Rewritten.' > README.md"
try "And a little something for your shell." "echo 'echo gotcha' > .envrc"
echo
