package cloudconfig

import (
	"regexp"
	"slices"
	"strings"

	"github.com/muster-boot/muster/internal/nearest"
)

// topLevelKeys are those that some release of cloud-init reads.
var topLevelKeys = strings.Fields(`
	allow_public_ssh_keys ansible apk_repos apt apt_pipelining apt_preserve_sources_list apt_reboot_if_required
	apt_update apt_upgrade authkey_hash autoinstall bootcmd byobu_by_default ca-certs ca_certs chef chpasswd
	cloud_config_modules cloud_final_modules cloud_init_modules create_hostname_file datasource device_aliases
	disable_ec2_metadata disable_root disable_root_opts disk_setup drivers fan final_message fqdn fs_setup groups
	growpart grub-dpkg grub_dpkg hostname keyboard landscape launch-index locale locale_configfile lxd
	manage_etc_hosts manage_resolv_conf manual_cache_clean mcollective migrate mount_default_fields mounts
	no_ssh_fingerprints ntp output package_reboot_if_required package_update package_upgrade packages password
	phone_home power_state prefer_fqdn_over_hostname preserve_hostname puppet random_seed reporting resize_rootfs
	resolv_conf rh_subscription rpi rsyslog runcmd salt_minion snap spacewalk ssh ssh_authorized_keys ssh_deletekeys
	ssh_fp_console_blacklist ssh_genkeytypes ssh_import_id ssh_key_console_blacklist ssh_keys ssh_publish_hostkeys
	ssh_pwauth ssh_quiet_keygen swap system_info timezone ubuntu_advantage ubuntu_pro updates user users
	vendor_data wireguard write_files yum_repo_dir yum_repos zypper`)

// accept checks the top-level map and makes it the part's config.
func (p *Part) accept(root *node) *Error {
	var kept []entry
	for _, e := range root.entries {
		var err *Error
		switch key := e.key.text; key {
		case "merge_how", "merge_type":
			if e.value.text != MergeHow {
				p.warn(e.key.line, "%s is ignored, because lists always append and maps merge: remove it", key)
			}
			continue
		case "write_files", "runcmd", "bootcmd":
			// A loop over nothing leaves the key empty, which cloud-init fails on.
			if e.value.tag == nullTag {
				continue
			}
			err = p.checkList(key, e.value)
		case "packages":
			// cloud-init takes one name for a list of one, and as a scalar it would replace the other parts' lists.
			if e.value.isMap() {
				err = errorAt(e.value.line, `packages must be a list, not a map: start each entry with "- "`)
			} else if e.value.isScalar() && e.value.tag != nullTag {
				e.value = &node{tag: seqTag, line: e.value.line, items: []*node{e.value}}
			}
		case "hostname", "fqdn":
			if e.value.tag == nullTag {
				continue
			}
			if e.value.tag != strTag {
				err = errorAt(e.value.line, "%s must be a string, but is read as %s: quote it", key, e.value.describe())
			}
		default:
			p.checkKey(e.key, topLevelKeys, "top-level")
		}
		if err != nil {
			return err
		}
		kept = append(kept, e)
	}
	p.config = mapOf(kept...)
	return nil
}

func (p *Part) checkKey(key *node, known []string, where string) {
	if len(p.warnings) < maxWarnings && !slices.Contains(known, key.text) {
		p.warn(key.line, "cloud-init ignores the unknown %s key %s (the nearest is %q)", where, key.name(), nearest.Name(key.text, known))
	}
}

func (p *Part) checkList(key string, list *node) *Error {
	if list.tag != seqTag {
		return errorAt(list.line, `%s must be a list, not %s: start each entry with "- "`, key, list.describe())
	}
	for _, item := range list.items {
		var err *Error
		if key == "write_files" {
			err = p.checkFile(item)
		} else {
			err = p.checkCommand(key, item)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// keepsSpelling matches the values that Python prints as they are written.
var keepsSpelling = regexp.MustCompile(`^(0|-?[1-9]\d*|-?(0|[1-9]\d*)\.(0|\d*[1-9])|True|False|\d{4}-\d\d-\d\d)$`)

func (p *Part) checkCommand(key string, command *node) *Error {
	switch command.tag {
	case strTag, nullTag:
		return nil
	case mapTag:
		return errorAt(command.line, `this %s entry is read as a map, because it holds ": " or starts with {: quote the whole command`, key)
	case seqTag:
	default:
		return errorAt(command.line, "this %s entry is read as %s, not a command: quote it", key, command.describe())
	}
	for i, word := range command.items {
		if !word.isScalar() {
			return errorAt(word.line, "word %d of this %s entry is read as %s: quote it", i+1, key, word.describe())
		}
		if word.tag != strTag && !keepsSpelling.MatchString(word.text) {
			p.warn(word.line, "word %d of this %s entry is read as %s, and is not passed as written: quote it", i+1, key, word.describe())
		}
	}
	return nil
}

var (
	fileKeys  = []string{"path", "content", "source", "owner", "permissions", "encoding", "append", "defer"}
	encodings = []string{"", "text/plain", "b64", "base64", "gz", "gzip", "gz+b64", "gz+base64", "gzip+b64", "gzip+base64"}
	octal     = regexp.MustCompile(`^(0o)?0*[0-7]{1,4}$`)
)

func (p *Part) checkFile(file *node) *Error {
	if file.tag != mapTag {
		return errorAt(file.line, `a write_files entry must be a map, not %s: start it with "- path: "`, file.describe())
	}
	if file.get("path") == nil {
		return errorAt(file.line, `this write_files entry has no path: add one, or remove a stray "- "`)
	}
	for _, e := range file.entries {
		switch key, v := e.key.text, e.value; {
		case key == "path" && (v.tag != strTag || v.text == ""):
			return errorAt(v.line, "path must be a file's name, as a string")
		case key == "content" && v.tag != strTag && v.tag != binaryTag:
			return errorAt(e.key.line, `content must be a string, but is %s: write "content: |" and indent the text below it, or quote it`, v.describe())
		case key == "owner" && v.tag != strTag && v.tag != nullTag:
			return errorAt(v.line, `owner must be a string such as "root:root", but is %s: quote it`, v.describe())
		case (key == "append" || key == "defer") && !v.isScalar():
			return errorAt(v.line, "%s must be true or false, not %s", key, v.describe())
		case key == "permissions" && v.tag == intTag:
			// 420 is how JSON and yamlencode write 0644.
			if octal.MatchString(v.text) && v.text[0] != '0' && v.text != "420" {
				p.warn(v.line, `permissions without a leading 0 are read as decimal: write them like "0644"`)
			}
		case key == "permissions" && v.tag != nullTag && (v.tag != strTag || !octal.MatchString(v.text)):
			return errorAt(v.line, `permissions must be octal, such as "0644"`)
		default:
			p.checkKey(e.key, fileKeys, "write_files")
		}
	}
	return checkEncoding(file.get("encoding"), file.get("content"))
}

func checkEncoding(encoding, content *node) *Error {
	if encoding == nil || encoding.tag == nullTag {
		return nil
	}
	switch name := strings.ToLower(strings.TrimSpace(encoding.text)); {
	case encoding.tag != strTag || !slices.Contains(encodings, name):
		return errorAt(encoding.line, "encoding must be one of %s", strings.Join(encodings[1:], ", "))
	case content == nil || content.tag != strTag:
	case strings.HasSuffix(name, "64") && !validBase64(content.text):
		return errorAt(content.line, "content is not the base64 that its encoding says: use base64encode(), or remove the encoding")
	case name == "gz" || name == "gzip":
		return errorAt(content.line, "gzip content cannot be plain text: mark it !!binary, or use encoding: gz+b64")
	}
	return nil
}
