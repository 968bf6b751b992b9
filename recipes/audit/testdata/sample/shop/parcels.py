import sqlite3

from flask import Blueprint, jsonify, request, session

from shop.auth import login_required
from shop.settings import DATABASE

routes = Blueprint("parcels", __name__)


@routes.get("/parcels")
@login_required
def search():
    city = request.args["city"]
    db = sqlite3.connect(DATABASE)
    rows = db.execute(f"SELECT id FROM parcels WHERE city = '{city}'")
    return jsonify(rows.fetchall())


@routes.get("/parcels/mine")
@login_required
def mine():
    state = request.args["state"]
    db = sqlite3.connect(DATABASE)
    rows = db.execute("SELECT id FROM parcels WHERE owner_id = ? AND state = ?", (session["user_id"], state))
    return jsonify(rows.fetchall())
