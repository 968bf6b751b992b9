import subprocess
from urllib.request import urlopen

from flask import Blueprint, request

from shop.auth import login_required
from shop.settings import STATUS_URL

routes = Blueprint("tools", __name__)


@routes.post("/tools/ping")
@login_required
def ping():
    host = request.form["host"]
    subprocess.run("ping -c 1 " + host, shell=True, check=False)
    return "", 204


@routes.post("/tools/webhook")
@login_required
def try_webhook():
    reply = urlopen(request.form["url"])
    return {"status": reply.status}


@routes.get("/tools/carrier")
@login_required
def carrier_status():
    reply = urlopen(STATUS_URL)
    return {"status": reply.status}
