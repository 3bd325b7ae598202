"""The console and the OpenAPI browser: static files, served with no key and no network."""

from importlib.resources import files

from flask import Blueprint, Response, current_app, redirect, request, send_from_directory
from werkzeug.wrappers import Response as Redirect

from amiss.web.auth import Role

blueprint = Blueprint("pages", __name__, static_folder="console", static_url_path="/console")

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


@blueprint.before_request
def admit() -> None:
    current_app.extensions["amiss"].guard.admit(request.environ, Role.ANYONE)


@blueprint.after_request
def confine(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response


@blueprint.get("/")
def console() -> Response:
    return blueprint.send_static_file("index.html")


@blueprint.get("/docs")
def docs() -> Response:
    return blueprint.send_static_file("docs.html")


@blueprint.get("/docs/")
def docs_as_folder() -> Redirect:
    """The address is relative, so it holds behind any proxy's prefix."""
    return redirect("../docs")


@blueprint.get("/docs/<any('swagger-ui-bundle.js', 'swagger-ui.css'):name>")
def swagger_ui(name: str) -> Response:
    return send_from_directory(str(files("flask_swagger_ui") / "dist"), name)
