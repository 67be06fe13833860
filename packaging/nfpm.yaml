# The .deb and the .rpm. scripts/dist sets the variables, and makes the files in dist/.
name: weft
arch: ${ARCH}
version: ${VERSION}
version_schema: none
release: 1
section: net
priority: optional
maintainer: ${MAINTAINER}
description: |-
  InfiniBand subnet manager
  weft finds the devices of a fabric, gives out addresses, and programs the
  switches with balanced routes that are free of credit loops. It takes the
  flags and files of OpenSM, and has an address and path cache that stands in
  for ibacm. It installs beside both, and starts nothing.
umask: 0o022

contents:
  - {src: "dist/weft-linux-${ARCH}", dst: /usr/bin/weft, expand: true}
  # Off the PATH, as /usr/sbin has the real ones.
  - {dst: /usr/libexec/weft, type: dir}
  - {src: ../../bin/weft, dst: /usr/libexec/weft/opensm, type: symlink, file_info: {mode: 0o777}}
  - {src: ../../bin/weft, dst: /usr/libexec/weft/ibacm, type: symlink, file_info: {mode: 0o777}}

  - {src: packaging/systemd/weft*, dst: /usr/lib/systemd/system/}
  - {dst: /usr/lib/systemd/system/logrotate.service.d, type: dir}
  - {src: packaging/systemd/logrotate.service.d/weft.conf, dst: /usr/lib/systemd/system/logrotate.service.d/weft.conf}

  - {src: dist/man/*, dst: /usr/share/man/man1/}
  - {src: dist/completions/weft.bash, dst: /usr/share/bash-completion/completions/weft}
  - {src: dist/completions/weft.fish, dst: /usr/share/fish/vendor_completions.d/weft.fish}
  - {src: dist/completions/weft.zsh, dst: /usr/share/zsh/vendor-completions/_weft, packager: deb}
  - {src: dist/completions/weft.zsh, dst: /usr/share/zsh/site-functions/_weft, packager: rpm}

  - {dst: /usr/share/doc/weft, type: dir}
  - {dst: /usr/share/doc/weft/docs, type: dir}
  - {dst: /usr/share/doc/weft/contrib, type: dir}
  - {dst: /usr/share/doc/weft/contrib/grafana, type: dir}
  - {dst: /usr/share/doc/weft/contrib/prometheus, type: dir}
  - {dst: /usr/share/doc/weft/contrib/slurm, type: dir}
  - {src: README.md, dst: /usr/share/doc/weft/README.md}
  - {src: docs/*, dst: /usr/share/doc/weft/docs/}
  - {src: contrib/grafana/weft.json, dst: /usr/share/doc/weft/contrib/grafana/}
  - {src: contrib/prometheus/weft.rules.yml, dst: /usr/share/doc/weft/contrib/prometheus/}
  - {src: contrib/slurm/*, dst: /usr/share/doc/weft/contrib/slurm/}
  - {src: dist/NOTICES, dst: /usr/share/doc/weft/copyright}

scripts:
  postinstall: packaging/scripts/reload-units
  preremove: packaging/scripts/stop-units
  postremove: packaging/scripts/reload-units

rpm:
  group: System Environment/Daemons
  # Else it is the name of whichever machine built it.
  buildhost: localhost
