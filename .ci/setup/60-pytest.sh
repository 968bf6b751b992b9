# pytest in /usr, where the host runtime sees it.
apt_install python3-pytest
