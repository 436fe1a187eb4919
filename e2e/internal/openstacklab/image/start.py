"""Starts the services, and ends the container when one of them ends."""
import os
import socket
import subprocess
import time

import lab_database

os.environ |= {
    "PYTHONPATH": "/opt/lab", "RABBITMQ_NODENAME": "rabbit@localhost", "ERL_EPMD_ADDRESS": "127.0.0.1",
    "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "+S 1:1 +sbwt none +sbwtdcpu none +sbwtdio none",
}
running = {}


def start(name, *command, **options):
    with open(f"/var/log/{name}.log", "w") as log:
        running[name] = subprocess.Popen(command, stdout=log, stderr=log, **options)


def service(name, config):
    start(name, "python3", "/opt/lab/lab_run.py", name, "--config-file", config)


def wait_for(check):
    while not check():
        for name, process in running.items():
            if process.poll() is not None:
                subprocess.run(["tail", "-n", "40", f"/var/log/{name}.log"])
                raise SystemExit(name + " ended")
        time.sleep(1)


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


start("rabbitmq", "/usr/lib/rabbitmq/bin/rabbitmq-server", user="rabbitmq", cwd="/var/lib/rabbitmq", env=os.environ | {"HOME": "/var/lib/rabbitmq"})
start("memcached", "memcached", "-u", "memcache", "-l", "127.0.0.1")
running["mariadb"] = lab_database.start()
lab_database.sql(f"UPDATE keystone.endpoint SET url = REPLACE(url, 'public.invalid', '{socket.gethostbyname(socket.gethostname())}')")
# With threads, Keystone has given one request the roles of another.
for name, port, threads in (("keystone", 5000, 1), ("placement", 8778, 4)):
    start(name, "gunicorn", f"--threads={threads}", "--timeout=0", f"--bind=0.0.0.0:{port}", f"lab_wsgi:application('{name}')")
service("glance-api", "/etc/glance/glance-api.conf")
service("neutron-server", "/etc/neutron/neutron.conf")
wait_for(lambda: listens(5672))
for name in ("nova-conductor", "nova-scheduler", "nova-api-os-compute"):
    service(name, "/etc/nova/nova.conf")
for name in ("cinder-api", "cinder-scheduler", "cinder-volume"):
    service(name, "/etc/cinder/cinder.conf")
service("nova-compute", "/etc/nova/compute.conf")
wait_for(lambda: False)
