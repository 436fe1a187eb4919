"""A Cinder driver that keeps each volume in a sparse file."""
import pathlib

from cinder.image import image_utils
from cinder.volume import driver


def path(volume):
    return pathlib.Path("/var/lib/lab/volumes", volume.id)


class Driver(driver.VolumeDriver):
    VERSION = "1"

    def create_volume(self, volume):
        with path(volume).open("wb") as file:
            file.truncate(volume.size << 30)

    def delete_volume(self, volume):
        path(volume).unlink(missing_ok=True)

    def copy_image_to_volume(self, context, volume, image_service, image_id, disable_sparse=False):
        image_utils.fetch(context, image_service, image_id, str(path(volume)), None, None)

    def initialize_connection(self, volume, connector, **_):
        return {"driver_volume_type": "local", "data": {"device_path": str(path(volume))}}

    def get_volume_stats(self, refresh=False):
        return {
            "volume_backend_name": "files", "vendor_name": "lab", "driver_version": self.VERSION, "storage_protocol": "local",
            "total_capacity_gb": 100000, "free_capacity_gb": 100000, "reserved_percentage": 0,
        }

    def _nothing(self, *args, **kwargs):
        pass

    check_for_setup_error = create_export = ensure_export = remove_export = terminate_connection = _nothing
