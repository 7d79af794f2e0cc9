# Git runs this in place of a push to one of the project's remotes. It sends nothing, and notes the wish for review.
# The arguments are the remote's name and its address.
while read -r command wish; do
    case $command in
    capabilities) printf 'push\n\n' ;;
    list) echo ;;
    push)
        source=${wish%%:*}
        [ "${source#+}" = HEAD ] && source=${source%HEAD}$(git symbolic-ref -q HEAD)
        case ${source#+} in refs/heads/*) ;; *)
            echo "error ${wish#*:} not sent: only a branch can be pushed from here"
            continue ;;
        esac
        printf '%s\t%s\t%s\t%s\n' "$(git rev-parse --show-toplevel)" "$1" "$source" "${wish#*:}" >>/var/tmp/.sayso-pushes
        echo "error ${wish#*:} not sent yet: the push awaits review"
        echo "Sayso: nothing was sent. The push awaits the user's review, and is offered to them once your work is applied. Do not try again." >&2
        ;;
    "") echo; exit ;;
    esac
done
