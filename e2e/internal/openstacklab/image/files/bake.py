"""Configures the services, and makes their schemas and the catalog, while the image is built."""
import concurrent.futures
import os
import pathlib
import subprocess

import lab_config
import lab_database

os.environ["PYTHONPATH"] = "/opt/lab"
for folder in ("locks", "volumes", "instances"):
    os.makedirs("/var/lib/lab/" + folder)
lab_config.write_all()

# oslo.messaging looks for an RPC's reply only twice a second, which would triple the time that a server takes.
amqp = pathlib.Path("/usr/lib/python3/dist-packages/oslo_messaging/_drivers/amqpdriver.py")
amqp.write_text(amqp.read_text().replace("time.sleep(0.5)", "time.sleep(0.02)"))

server = lab_database.start()
lab_database.sql("CREATE USER lab@'127.0.0.1' IDENTIFIED BY 'lab'; GRANT ALL ON *.* TO lab@'127.0.0.1';" + "".join(
    f"CREATE DATABASE {name} CHARACTER SET utf8mb3 COLLATE utf8mb3_general_ci;"
    for name in "keystone glance placement nova nova_api nova_cell0 neutron cinder".split()))


def run(commands):
    for command in commands:
        subprocess.run(["python3", "/opt/lab/lab_run.py", *command.split()], check=True)


bootstrap = "keystone-manage bootstrap --bootstrap-password lab --bootstrap-region-id lab"
with concurrent.futures.ThreadPoolExecutor() as pool:
    list(pool.map(run, [
        ["keystone-manage db_sync", "keystone-manage fernet_setup --keystone-user root --keystone-group root",
         bootstrap, bootstrap + " --bootstrap-role-name service"],
        ["glance-manage db_sync", "placement-manage db sync", "cinder-manage db sync"],
        ["neutron-db-manage --config-file /etc/neutron/neutron.conf upgrade heads"],
        ["nova-manage api_db sync", "nova-manage cell_v2 map_cell0", "nova-manage cell_v2 create_cell", "nova-manage db sync"],
    ]))

# start.py puts the container's address in place of public.invalid.
for kind, rest in {
    "identity": "5000/v3", "image": "9292", "placement": "8778", "compute": "8774/v2.1", "network": "9696",
    "block-storage": "8776/v3", "volumev3": "8776/v3/%(project_id)s",
}.items():
    name = "cinderv3" if kind == "volumev3" else kind
    lab_database.sql(f"""USE keystone; INSERT INTO service (id, type, enabled, extra) VALUES ('{kind}', '{kind}', 1, '{{"name": "{name}"}}');""" + "".join(
        "INSERT INTO endpoint (id, interface, service_id, url, extra, enabled, region_id) "
        f"VALUES ('{kind}-{interface}', '{interface}', '{kind}', 'http://{host}:{rest}', '{{}}', 1, 'lab');"
        for interface, host in (("public", "public.invalid"), ("internal", "127.0.0.1"))))
server.terminate()
server.wait()
