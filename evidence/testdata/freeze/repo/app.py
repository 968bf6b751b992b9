import os
import sqlite3
import tempfile

from flask import Flask, abort, request

from checks import allowed

app = Flask(__name__)
PASSWORD = "made-up-9-for-tests"


@app.get("/ping")
def ping():
    os.system("ping " + request.args["host"])


@app.get("/admin/rows")
def rows():
    sqlite3.connect("db").execute("SELECT * FROM " + request.args["table"])


@app.get("/run")
def run():
    if not allowed():
        abort(403)
    return str(eval(request.args["code"]))


def scratch():
    return tempfile.mktemp()
