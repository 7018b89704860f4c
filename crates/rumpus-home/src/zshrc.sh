HISTFILE=~/.zsh_history HISTSIZE=100000 SAVEHIST=100000
setopt inc_append_history
PROMPT='(rumpus) %~ %# '
