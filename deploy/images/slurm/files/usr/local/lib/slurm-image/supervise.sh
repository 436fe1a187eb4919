# shellcheck shell=bash
# Runs daemons under supervisord, so that one that dies is restarted without ending the
# container and the jobs in it.

config=$(mktemp --tmpdir=/run supervisord.XXXXXX 2>/dev/null || mktemp)
cat >"$config" <<INI
[supervisord]
nodaemon=true
logfile=/dev/null
logfile_maxbytes=0
pidfile=$config.pid
childlogdir=$(dirname "$config")
user=$(id -u)
minfds=64
minprocs=16
INI

# program NAME COMMAND OPTIONS_VARIABLE [USER]
# Bash parses the variable's value again, so an option with spaces carries its own quotes.
program() {
	cat >>"$config" <<INI
[program:$1]
command=bash -c 'eval "exec $2 \$$3"'
user=${4:-$(id -u)}
autorestart=true
startretries=1000
stopwaitsecs=25
redirect_stderr=true
stdout_logfile=/dev/fd/1
stdout_logfile_maxbytes=0
INI
}

ssh_programs() {
	mkdir -p /run/sshd
	program sshd '/usr/sbin/sshd -D -e' SSHD_OPTIONS
	# Without a domain, SSSD would exit at once, over and over.
	if grep -qs '^[[:space:]]*\[domain/' /etc/sssd/sssd.conf /etc/sssd/conf.d/*.conf; then
		program sssd 'sssd --interactive --logger=stderr' SSSD_OPTIONS
	fi
}

supervise() {
	exec supervisord --configuration "$config"
}
