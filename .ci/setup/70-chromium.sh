# Chromium, in which the HTML report is tested.
apt_install chromium
