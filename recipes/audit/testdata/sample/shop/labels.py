import os

from flask import Blueprint, request, send_file

from shop.auth import login_required
from shop.settings import LABEL_DIR

routes = Blueprint("labels", __name__)


@routes.get("/labels")
@login_required
def download():
    name = request.args["name"]
    return send_file(os.path.join(LABEL_DIR, name))
