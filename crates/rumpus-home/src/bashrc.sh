HISTFILE=~/.bash_history HISTSIZE=100000 HISTFILESIZE=100000
shopt -s histappend
PROMPT_COMMAND="history -a${PROMPT_COMMAND:+; $PROMPT_COMMAND}"
PS1='(rumpus) \w \$ '
