#compdef berth
# berth itself says what may come next. Where it has nothing to offer, zsh completes files.
local -a found
found=(${(f)"$(${words[1]} help complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
(( $#found )) && compadd -a found || _files
