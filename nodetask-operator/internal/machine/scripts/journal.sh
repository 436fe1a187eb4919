journalctl --unit kubelet --lines 4 --output cat --no-pager
