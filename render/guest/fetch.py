# Stands in for `curl -K -` on an image without curl, for the options that lib and install use.
import base64, os, shutil, ssl, sys
from urllib import error, parse, request


class Stay(request.HTTPRedirectHandler):
    def redirect_request(self, *_):
        return None


lines = [line.rstrip("\n").partition(" = ") for line in sys.stdin]
options = {name: value[1:-1] for name, _, value in lines}
fields = [value[1:-1] for name, _, value in lines if name == "data-urlencode"]
try:
    form = [tuple(f.split("=", 1)) if "=" in f else (f.partition("@")[0], open(f.partition("@")[2], "rb").read()) for f in fields]
    handlers = [request.HTTPSHandler(context=ssl.create_default_context(cafile=options.get("cacert")))]
    if "location" not in options:
        handlers += [Stay, request.ProxyHandler({scheme: options["proxy"] for scheme in ("http", "https") if "proxy" in options})]
    url = parse.urlsplit(options["url"])
    user, _, host = url.netloc.rpartition("@")
    query = request.Request(url._replace(netloc=host).geturl(), parse.urlencode(form).encode() or None)
    if "upload-file" in options:
        query.data, query.method = open(options["upload-file"], "rb"), "PUT"
        query.add_header("Content-Length", os.path.getsize(options["upload-file"]))
    if user:
        query.add_unredirected_header("Authorization", b"Basic " + base64.b64encode(parse.unquote_to_bytes(user)))
    try:
        response = request.build_opener(*handlers).open(query, timeout=int(options.get("max-time", 600 if "upload-file" in options else 60)))
    except error.HTTPError as refusal:
        response = refusal
    with open(options["output"], "wb") as output:
        shutil.copyfileobj(response, output)
    # Reading in blocks does not notice a body that ends early.
    if response.length:
        raise OSError("the answer was cut short")
    print(response.code)
except Exception as failure:
    sys.exit(str(failure))
