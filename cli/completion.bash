# Completes commands, options, steps, parameters and their values, all as the installed program lists them.
# shellcheck shell=bash

_vastpix() {
    local line=${COMP_LINE:0:COMP_POINT} words word choices="" step="" paths=0 previous=""
    read -ra words <<<"$line"
    [[ $line != *" " ]] || words+=("")
    local program=$1 command=${words[1]} current=${words[-1]} help
    help=$("$program" --help)
    _vastpix_steps() { "$program" ops | grep -xE '[a-z_]+'; }
    _vastpix_takes_value() { [[ $1 == --* && ! $1 =~ ^--(explain|stream|quiet|json|signal|planes|labels|pyramid|no-pyramid)$ ]]; }
    # A pipeline follows two paths in run, and none in bench.
    [[ $command != bench ]] || command=run paths=2
    for word in "${words[@]:2:${#words[@]} > 2 ? ${#words[@]} - 3 : 0}"; do
        if [[ $word != -?* && $word != *=* ]] && ! _vastpix_takes_value "$previous" && ((++paths > 2)); then
            step=$word
        fi
        previous=$word
    done

    if ((${#words[@]} == 2)); then
        choices=$(sed -n 's/^  vastpix \([a-z]*\).*/\1/p' <<<"$help" | sort -u)
    elif _vastpix_takes_value "$previous"; then
        choices=$(sed -n "s/^  $previous \([a-z0-9]*|[a-z0-9|]*\).*/\1/p" <<<"$help" | tr '|' ' ')
    elif [[ $current == -* ]]; then
        choices=$(grep -oE -- '--[a-z][a-z-]*' <<<"$help" | sort -u)
    elif [[ $command == ops ]]; then
        choices=$(_vastpix_steps)
    elif [[ $command == run && $current == *=* ]]; then
        choices=$("$program" ops "$step" 2>/dev/null | sed -n "s/^    ${current%%=*}=\([^ ]*\).*/\1/p" | tr '|' '\n' |
            grep -xE '[a-z][a-z0-9_]*')
        current=${current#*=}
    elif [[ $command == run ]] && ((paths >= 2)); then
        choices="$(_vastpix_steps) $("$program" ops "$step" 2>/dev/null | sed -n 's/^    \([a-z]*=\).*/\1/p')"
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")
    [[ ${COMPREPLY[*]} != *= ]] || compopt -o nospace 2>/dev/null || true
}

complete -o default -F _vastpix vastpix
