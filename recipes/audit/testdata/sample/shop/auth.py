from functools import wraps

from flask import abort, session


def login_required(view):
    @wraps(view)
    def checked(*args, **kwargs):
        if "user_id" not in session:
            abort(401)
        return view(*args, **kwargs)

    return checked
