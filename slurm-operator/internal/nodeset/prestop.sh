# Takes the node out of Slurm before slurmd stops. $1 is "keep" where the pod's
# replacement returns to the same machine, and must find its record still drained.
node=${SLURM_OPERATOR_NODE_NAME:-$(hostname -s)}
record=$(timeout 8 scontrol show node "$node") || exit 0
case $(printf '%s\n' "$record" | sed -n 's/^ *Reason=//p') in
'' | 'slurm-operator:'* | 'Not responding'*) ;;
*) exit 0 ;; # An administrator's reason stays, and so does its record.
esac
if [ "$1" = keep ] && printf '%s\n' "$record" | grep -q '^ *State=IDLE[^ ]*+DRAIN'; then
	exit 0
fi
timeout 8 scontrol update nodename="$node" state=down reason='slurm-operator: Pod is terminating'
timeout 8 scontrol delete nodename="$node"
exit 0
