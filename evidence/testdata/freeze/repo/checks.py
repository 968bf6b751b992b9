import os


def allowed():
    return os.path.exists("/etc/shop/console-enabled")
