"""The services' configuration files: one worker each, and all but the APIs on loopback."""
import configparser
import pathlib

LOGIN = {
    "auth_type": "password", "auth_url": "http://127.0.0.1:5000/v3", "username": "admin", "password": "lab",
    "project_name": "admin", "user_domain_id": "default", "project_domain_id": "default", "region_name": "lab",
}
AUTHTOKEN = LOGIN | {"memcached_servers": "127.0.0.1:11211", "service_token_roles_required": True, "www_authenticate_uri": LOGIN["auth_url"]}
SERVICE_USER = LOGIN | {"send_service_user_token": True}


def database(name):
    return {"connection": f"mysql+pymysql://lab:lab@127.0.0.1/{name}"}


def write(path, default=None, **sections):
    config = configparser.RawConfigParser()
    config.read_dict({
        "DEFAULT": {"transport_url": "rabbit://guest:guest@127.0.0.1/", "host": "lab", "state_path": "/var/lib/lab", "rpc_response_timeout": 180} | (default or {}),
        "oslo_concurrency": {"lock_path": "/var/lib/lab/locks"},
        "oslo_messaging_rabbit": {"heartbeat_timeout_threshold": 0},
        "keystone_authtoken": AUTHTOKEN,
    } | sections)
    pathlib.Path(path).parent.mkdir(exist_ok=True)
    with open(path, "w") as file:
        config.write(file)


def write_all():
    write("/etc/keystone/keystone.conf", database=database("keystone"), identity={"password_hash_rounds": 4},
          cache={"enabled": True, "backend": "dogpile.cache.memcached", "memcache_servers": "127.0.0.1:11211"})
    write("/etc/placement/placement.conf", placement_database=database("placement"))
    stores = {name: {"filesystem_store_datadir": f"/var/lib/lab/{name}"} for name in ("file", "os_glance_staging_store", "os_glance_tasks_store")}
    write("/etc/glance/glance-api.conf", {"enabled_backends": "file:file", "workers": 1},
          database=database("glance"), glance_store={"default_backend": "file"}, paste_deploy={"flavor": "keystone"}, **stores)
    write("/etc/neutron/neutron.conf",
          {"core_plugin": "ml2", "service_plugins": "", "api_workers": 1, "rpc_workers": 0, "rpc_state_report_workers": 0, "dhcp_agent_notification": False},
          database=database("neutron"), nova=LOGIN, placement=LOGIN, ml2_type_vxlan={"vni_ranges": "1:1000"},
          ml2={"type_drivers": "vxlan", "tenant_network_types": "vxlan", "extension_drivers": "port_security", "mechanism_drivers": "lab"})
    write("/etc/cinder/cinder.conf",
          {"enabled_backends": "files", "osapi_volume_workers": 1, "auth_strategy": "keystone", "service_down_time": 86400, "glance_api_servers": "http://127.0.0.1:9292"},
          database=database("cinder"), nova=LOGIN, service_user=SERVICE_USER, files={"volume_driver": "lab_volumes.Driver"},
          # By default its helper asks for capabilities that a plain container lacks.
          cinder_sys_admin={"capabilities": "CAP_DAC_OVERRIDE"})
    # The long down times let the container be paused.
    nova = {"compute_driver": "fake.FakeDriverWithoutFakeNodes", "enabled_apis": "osapi_compute", "osapi_compute_workers": 1, "service_down_time": 86400}
    peers = {
        "neutron": LOGIN, "placement": LOGIN, "cinder": LOGIN, "service_user": SERVICE_USER, "vnc": {"enabled": False},
        "conductor": {"workers": 1}, "scheduler": {"workers": 1, "discover_hosts_in_cells_interval": 5},
    }
    write("/etc/nova/nova.conf", nova, database=database("nova"), api_database=database("nova_api"), **peers)
    # nova-compute refuses to know of a database.
    write("/etc/nova/compute.conf", nova, **peers)
