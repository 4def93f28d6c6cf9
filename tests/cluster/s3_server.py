"""moto's S3 on loopback. It refuses every copy, as S3 does one above 5 GiB."""

from moto.server import create_backend_app
from werkzeug.exceptions import BadRequest
from werkzeug.serving import run_simple

s3 = create_backend_app("s3")


def without_copies(request, respond):
    return (BadRequest() if "HTTP_X_AMZ_COPY_SOURCE" in request else s3)(request, respond)


run_simple("127.0.0.1", 5000, without_copies, threaded=True)
