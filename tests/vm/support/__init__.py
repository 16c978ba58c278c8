"""What the VM tests share. The programs that they run in the guest are in in_guest/."""
