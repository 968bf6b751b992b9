import subprocess

from flask import Blueprint, abort, request

from shop.auth import login_required

routes = Blueprint("printers", __name__)


@routes.before_request
def only_known_printers():
    if request.form.get("printer") not in ("front", "dock"):
        abort(400)


@routes.post("/printers/reset")
@login_required
def reset_printer():
    printer = request.form["printer"]
    subprocess.run(f"cupsenable {printer}", shell=True, check=True)
    return "", 204
