from flask import Flask

from shop import labels, parcels, printers, tools

app = Flask(__name__)
for module in (labels, parcels, printers, tools):
    app.register_blueprint(module.routes)
