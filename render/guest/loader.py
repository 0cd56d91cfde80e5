#part-handler
# muster's loader: asks for this instance's cloud-config and merges it with the user's other parts.
# The first stub calls boot(), and stub-v2 calls boot_v2(). Behind #include-once, cloud-init calls handle_part().
# It runs on Python 3.6 and later.
import glob
import http.client
import os
import re
import secrets
import shutil
import ssl
import subprocess
import time
from urllib.parse import urlencode, urlsplit

import yaml
from cloudinit.util import mergemanydict, read_conf_with_confd

URL = "${url}/boot/${cluster}/${boot_token}"
CA = """${ca}"""
# Loaders that wait read these lines from later ones: keep their form.
NETWORKS = "${networks}"
AWS_METADATA = "${aws_metadata}"
PERSISTENT_DATA = "${persistent_data}" == "true"
STATE = "/var/lib/muster"
BOOT_ENV = "/etc/muster/boot.env"
PROXY = "/etc/muster/proxy"
AWS_METADATA_IPV4, AWS_METADATA_IPV6 = "http://169.254.169.254", "http://[fd00:ec2::254]"
WAIT = 10
# cloud-init would carry these out again under a new instance id, over a member's files and disks.
FIRST_BOOT_ONLY = "write_files runcmd packages package_update package_upgrade disk_setup fs_setup power_state".split()
START_SSHD = "for u in ssh sshd; do ! systemctl -q is-failed $u || { systemctl reset-failed $u; systemctl start --no-block $u; }; done"

handler_version = 2
frequency = "always"


def list_types():
    return ["text/x-muster"]


def handle_part(cloud, kind, *_):
    # By __end__, cloud-init has written the user's other cloud-config parts.
    if kind == "__end__":
        boot(cloud, URL, CA)


def boot(cloud, url, ca):
    stored = cloud.get_ipath_cur() + "/muster-config.yaml"
    if not os.path.exists(stored):
        await_config(cloud, Service(url, ca), stored)
    merged = cloud.get_ipath_cur("cloud_config")
    parts = [yaml.safe_load(read(path)) for path in (merged, stored) if os.path.exists(path)]
    save(merged, "#cloud-config\n" + yaml.safe_dump(mergemanydict(parts)))


def boot_v2(cloud, url, ca, source):
    """With no cloud, the stub found no network in cloud-init's init stage, and now calls from before the config stage."""
    if cloud:
        boot(cloud, url, ca)
    else:
        cloud = boot_late(url, ca)
    # Kept only now: a stub that finds the loader takes it that the boot needs no network.
    kept = cloud.get_ipath_cur() + "/muster-loader.py"
    if not os.path.exists(kept):
        save(kept, source.decode())


def boot_late(url, ca):
    """The stub has had the init stage skip its modules. They run first in the config stage, so each still runs once, in order."""
    from cloudinit import stages

    init = stages.Init(ds_deps=[])
    init.read_cfg()
    init.fetch(existing="trust")
    cloud = init.cloudify()
    merged = cloud.get_ipath_cur("cloud_config")
    save(merged, read(merged + ".own"))
    boot(cloud, url, ca)

    config, image = yaml.safe_load(read(merged)), read_conf_with_confd("/etc/cloud/cloud.cfg")
    first, second = (config.get(stage, image.get(stage, [])) for stage in ("cloud_init_modules", "cloud_config_modules"))
    config["cloud_config_modules"] = first + second
    save(merged, "#cloud-config\n" + yaml.safe_dump(config))
    # Without host keys, sshd has failed by now. This is no runcmd, since those do not run where /var is mounted noexec.
    # It is a file because systemd 252 garbles the shell's punctuation in a transient unit when it reloads.
    save("/run/muster-start-sshd", START_SSHD)
    subprocess.call(["systemd-run", "--quiet", "--no-block", "--property=After=cloud-config.service", "/bin/sh", "/run/muster-start-sshd"])
    return cloud


def await_config(cloud, service, stored):
    """Never gives up: cloud-init would go on without the config, and not run its commands on a later boot."""
    networks, metadata, said = NETWORKS.split(), AWS_METADATA, None
    while True:
        pause = 3
        try:
            # The spec may have changed since this loader was fetched.
            if networks is None:
                networks, metadata = service.settings()
            form = dict(describe(cloud), wait=WAIT)
            if networks:
                form["address"] = address_inside(networks)
            # The instance folder is per instance id, so without this file the state is from another id.
            own = cloud.get_ipath_cur() + "/muster-disk"
            if not os.path.exists(own) and os.path.exists(STATE + "/started"):
                if resume(service, form["id"], metadata):
                    save(stored, reboot_config(cloud))
                    return
                if not inherits_volume(service, form.get("address")):
                    save(STATE + "/cloned", "1\n")
            form["disk"] = keep_disk(own)
            if metadata:
                if not recall("identity"):
                    save(STATE + "/identity", fetch_identity(metadata))
                form["identity"] = recall("identity")
            config = service.ask("/cloud-config", form)
            if not config.startswith("#cloud-config\n") or not isinstance(yaml.safe_load(config), dict):
                raise ValueError("the answer is not a cloud-config")
            save(stored, config)
            return
        except Exception as error:
            reason = str(error) or type(error).__name__
            if isinstance(error, Refusal) and error.status == 503:
                pause = 1
            else:
                networks = None
        if reason != said:
            clock = "; the clock says " + time.ctime() if "CERTIFICATE" in reason else ""
            say("waiting for the cloud-config: " + service.printable(reason) + clock)
            said = reason
        time.sleep(pause)


class Refusal(Exception):
    def __init__(self, status, body):
        super().__init__("%d %s" % (status, body))
        self.status, self.body = status, body


class Service:
    def __init__(self, url, ca):
        self.url, self.ca = urlsplit(url), ca

    def ask(self, route, form=None, end="\n#end\n"):
        """Returns the whole answer or raises the reason. A form's address defaults to the connection's own."""
        connection, base = self.connection()
        try:
            connection.connect()
            if ":" in connection.sock.getsockname()[0] and prefer_stable_addresses():
                connection.close()
                connection.connect()
            connection.sock.settimeout(WAIT + 20)
            if form is None:
                connection.request("GET", base + route)
            else:
                form.setdefault("address", connection.sock.getsockname()[0])
                headers = {"Content-Type": "application/x-www-form-urlencoded"}
                connection.request("POST", base + route, urlencode(form), headers)
            response = connection.getresponse()
            body = response.read().decode(errors="replace")
        finally:
            connection.close()
        if response.status != 200:
            raise Refusal(response.status, body)
        if not body.endswith(end):
            raise ValueError("the answer was cut short")
        return body

    def connection(self):
        """Returns a connection that is not open yet, and what its requests put before a route."""
        proxy = urlsplit(read(PROXY).strip()).netloc if os.path.exists(PROXY) else ""
        if self.url.scheme == "http":
            return http.client.HTTPConnection(proxy or self.url.netloc, timeout=10), self.url.geturl() if proxy else self.url.path
        trust = ssl.create_default_context(cadata=self.ca or None)
        connection = http.client.HTTPSConnection(proxy or self.url.netloc, timeout=10, context=trust)
        if proxy:
            connection.set_tunnel(self.url.netloc)
        return connection, self.url.path

    def settings(self):
        found = dict(re.findall(r'^([A-Z_]+) = "(.*)"$', self.ask("/loader"), re.M))
        return found["NETWORKS"].split(), found.get("AWS_METADATA")

    def printable(self, reason):
        """A proxy's error page may be long, and may repeat the URL with the boot token in it."""
        token = self.url.path.rpartition("/")[2]
        return re.sub(r"[^ -~]+", " ", reason.replace(token, "<boot token>")).strip()[:300]


def describe(cloud):
    """What the cloud says of this instance, less whatever the service would refuse."""
    instance_id = re.sub(r"[^A-Za-z0-9._:@-]", "-", str(cloud.get_instance_id() or ""))
    hostname = cloud.get_hostname()
    hostname = str(getattr(hostname, "hostname", hostname))  # a plain string in older cloud-init
    try:
        zone = str(cloud.datasource.availability_zone or "")
    except Exception:
        zone = ""
    return {
        "id": instance_id[-128:].lstrip("._@-"),
        "hostname": hostname if re.fullmatch(r"[A-Za-z0-9]([A-Za-z0-9._-]{0,61}[A-Za-z0-9])?", hostname) else "",
        "zone": zone if re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._:/-]{0,127}", zone) else "",
    }


def resume(service, new_id, metadata):
    """Reports whether this is the member that wrote the state, and if so has it known by its new id."""
    service.ask("/loader")  # until the network is up, a missing address says nothing
    address, cluster = recall("address"), boot_setting("BOOT_URL").split("/")[-2:-1]
    if cluster != URL.split("/")[-2:-1] or not holds(address):
        return False
    form = {"id": new_id, "previous_id": boot_setting("INSTANCE_ID"), "disk": recall("disk"), "address": address}
    if metadata:
        form["identity"] = fetch_identity(metadata)
    try:
        answer = service.ask("/checkin", form, end="\n")
    except Refusal as refusal:
        if refusal.status not in (409, 410):
            raise
        return refusal.status == 410
    # After any other answer it keeps the old id, and its check-ins settle the rest as after a reboot.
    if answer == "ok\n" and new_id:
        if metadata:
            save(STATE + "/identity", form["identity"])
        save(BOOT_ENV, re.sub(r"(?m)^(MUSTER_INSTANCE_ID=).*", r"\g<1>" + new_id, read(BOOT_ENV)))
    say("the instance id has changed; this is still " + recall("seat"))
    return True


def reboot_config(cloud):
    """The config that the member booted with. Today's could move its data_dir, or upgrade it without a lease."""
    earlier = glob.glob(os.path.dirname(os.path.realpath(cloud.get_ipath_cur())) + "/*/muster-config.yaml")
    config = yaml.safe_load(read(max(earlier, key=os.path.getmtime))) if earlier else {}
    if not boot_setting("KEEP_HOSTNAME"):
        config["hostname"] = recall("seat")
    return yaml.safe_dump({key: value for key, value in config.items() if key not in FIRST_BOOT_ONLY})


def inherits_volume(service, address):
    """A machine made from one member's image may have another's address, and with it that member's volume."""
    if not PERSISTENT_DATA or holds(recall("address")):
        return False
    try:
        service.ask("/facts", {"address": address} if address else {}, end="")
    except Refusal as refusal:
        if refusal.status == 409:
            return False
        if not refusal.body.startswith("disk:"):  # behind NAT, this is how a seat shows
            raise
    return True


def keep_disk(own):
    """A new machine keeps nothing of its image's state, but what the guard needs to find copied data."""
    if not os.path.exists(own):
        for path in glob.glob(STATE + "/*"):
            if os.path.isdir(path):
                shutil.rmtree(path)
            elif os.path.basename(path) not in ("cloned", "mount") or not recall("cloned"):
                os.remove(path)
        save(own, secrets.token_hex(16) + "\n")
    if not os.path.exists(STATE + "/disk"):
        os.makedirs(STATE, exist_ok=True)
        save(STATE + "/disk", read(own))
    return read(own).strip()


def fetch_identity(metadata):
    """EC2's signed identity document. It is kept for the start guard, which may have to ask as a newcomer."""
    failures = []
    for url in [metadata, AWS_METADATA_IPV6] if metadata == AWS_METADATA_IPV4 else [metadata]:
        try:
            return ask_imds(url)
        except OSError as error:
            failures.append("%s: %s" % (url, error))
    raise OSError("no identity document from %s; turn the instance's metadata endpoint on, or set aws.metadata_url" % ", or ".join(failures))


def ask_imds(metadata):
    def call(method, path, headers):
        connection = http.client.HTTPConnection(urlsplit(metadata).netloc, timeout=5)
        try:
            connection.request(method, "/latest/" + path, headers=headers)
            response = connection.getresponse()
            if response.status != 200:
                raise OSError("it answers %d for %s" % (response.status, path))
            return response.read().decode()
        finally:
            connection.close()

    token = call("PUT", "api/token", {"X-aws-ec2-metadata-token-ttl-seconds": "60"})
    signed = call("GET", "dynamic/instance-identity/rsa2048", {"X-aws-ec2-metadata-token": token})
    return re.sub(r"[^A-Za-z0-9+/=]", "", signed)


def holds(address):
    return bool(address and subprocess.check_output(["ip", "-o", "addr", "show", "to", address]))


def address_inside(networks):
    for network in networks:
        for line in subprocess.check_output(["ip", "-o", "addr", "show", "up", "scope", "global", "to", network]).splitlines():
            if b" temporary " not in line:
                return line.split()[3].decode().partition("/")[0]
    raise OSError("this instance has no address inside " + " ".join(networks))


def prefer_stable_addresses():
    """As the function of that name in lib.sh. Reports whether it changed anything."""
    paths = [path for path in glob.glob("/proc/sys/net/ipv6/conf/*/use_tempaddr") if int(read(path)) > 1 and os.access(path, os.W_OK)]
    for path in paths:
        with open(path, "w") as setting:
            setting.write("1")
    return bool(paths)


def say(text):
    print("muster:", text, flush=True)
    try:
        with open("/dev/console", "a") as console:
            print("muster:", text, file=console)
    except OSError:
        pass


def read(path):
    with open(path, encoding="utf-8") as file:
        return file.read()


def recall(name):
    path = STATE + "/" + name
    return read(path).strip() if os.path.exists(path) else ""


def boot_setting(name):
    found = os.path.exists(BOOT_ENV) and re.search("^MUSTER_%s=(.*)" % name, read(BOOT_ENV), re.M)
    return found.group(1).strip("'") if found else ""


def save(path, text):
    """After a power cut the file is whole or absent."""
    with open(os.open(path + "~", os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_SYNC, 0o600), "wb") as file:
        file.write(text.encode())
    os.rename(path + "~", path)
    folder = os.open(os.path.dirname(path), os.O_RDONLY)
    os.fsync(folder)
    os.close(folder)

#end
