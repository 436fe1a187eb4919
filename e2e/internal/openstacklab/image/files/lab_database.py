"""The lab's MariaDB."""
import subprocess
import time

# With snapshot isolation, Keystone's concurrent logins fail at times.
SERVER = [
    "mariadbd", "--user=mysql", "--innodb-snapshot-isolation=OFF", "--max-connections=500", "--skip-name-resolve",
    "--innodb-flush-log-at-trx-commit=0", "--innodb-file-per-table=0", "--debug-no-sync", "--innodb-log-file-size=16M",
]


def sql(statements):
    subprocess.run(["mariadb"], input=statements.encode(), check=True)


def start():
    subprocess.run(["install", "-d", "-o", "mysql", "/run/mysqld"], check=True)
    server = subprocess.Popen(SERVER)
    for _ in range(600):
        if subprocess.run(["mariadb-admin", "ping"], capture_output=True).returncode == 0:
            return server
        time.sleep(0.5)
    raise SystemExit("MariaDB did not start")
