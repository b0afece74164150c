#!/usr/bin/env bash
# Runs three nodes, PostgreSQL, MinIO and nginx on loopback, until Ctrl-C deletes it all.
#
#   run.sh [FLAG...]   The flags go to each node, as in: run.sh --wal sql
#   PORT=8080          nginx listens here. The nodes, PostgreSQL and MinIO take the next five ports.
#   ROOMLOG=PATH       The binary to run. Without it, one is built.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
repository=$(cd "$here/../.." && pwd)
port=${PORT:-8080}
roomlog=${ROOMLOG:-}
pids=()

main() {
	if ! [[ $port =~ ^[1-9][0-9]{0,4}$ ]] || ((port > 65530)); then
		echo "PORT must be a number from 1 to 65530" >&2
		exit 2
	fi
	find_programs

	work=$(mktemp -d "${TMPDIR:-/tmp}/roomlog-cluster.XXXXXX")
	trap stop EXIT
	trap 'exit 0' INT TERM HUP PIPE
	umask 077
	chmod 711 "$work" # under root, PostgreSQL and nginx's worker run as nobody
	mkdir "$work/logs"
	password=$(random)
	random >"$work/jwt-secret"

	if [[ -z $roomlog ]]; then
		echo "Building roomlog"
		roomlog=$work/roomlog
		go build -C "$repository" -o "$roomlog" .
	fi
	start_postgres
	start_minio
	for n in 1 2 3; do start_node "$n" "$@"; done
	start_nginx

	printf '\nFrom another terminal:\n\n'
	printf '  %q %s --url http://127.0.0.1:%d --data %q\n' \
		"$roomlog" "send general Hello" "$port" "$work" \
		"$roomlog" "tail general --after 0" "$port" "$work"
	printf '\nThe logs are in %s\nReady. Ctrl-C stops the cluster and deletes its data.\n' "$work/logs"
	wait
}

find_programs() {
	# Debian keeps servers off an ordinary user's PATH.
	local folder missing=
	PATH=$PATH:$repository/.tools/bin:/usr/sbin
	for folder in /usr/lib/postgresql/*/bin; do PATH=$PATH:$folder; done

	need initdb "sudo apt-get install postgresql"
	need minio "micromamba create -p $repository/.tools -c conda-forge minio-server"
	need nginx "sudo apt-get install nginx"
	need curl "sudo apt-get install curl"
	[[ -n $roomlog ]] || need go "see https://go.dev/doc/install"
	((EUID != 0)) || need setpriv "apt-get install util-linux"
	[[ -z $missing ]] || exit 3
}

need() {
	command -v "$1" >/dev/null && return
	echo "$1 is not installed: $2" >&2
	missing=yes
}

random() { od -An -N32 -tx1 /dev/urandom | tr -d ' \n'; }

start_postgres() {
	local home=$work/postgres as_owner=(env)
	mkdir "$home"
	echo "$password" >"$home/password"
	if ((EUID == 0)); then # PostgreSQL refuses to run as root
		chown -R nobody "$home"
		as_owner=(setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups)
	fi
	(cd "$home" && "${as_owner[@]}" initdb --pgdata data --username roomlog --pwfile password \
		--auth scram-sha-256 --encoding UTF8 --no-locale --no-sync >/dev/null)
	launch postgres $((port + 4)) "ready to accept connections" \
		"${as_owner[@]}" postgres -D "$home/data" -h 127.0.0.1 -p $((port + 4)) -k ''
}

start_minio() {
	mkdir -p "$work/minio"
	MINIO_ROOT_USER=roomlog MINIO_ROOT_PASSWORD=$password MINIO_UPDATE=off MINIO_BROWSER=off \
		launch minio $((port + 5)) "API: " \
		minio server --address 127.0.0.1:$((port + 5)) --certs-dir "$work/minio/certs" "$work/minio/data"
	# Roomlog never creates a bucket.
	curl --disable --config - --silent --show-error --fail --retry 10 --noproxy '*' --request PUT \
		--aws-sigv4 aws:amz:us-east-1:s3 --header "x-amz-content-sha256: UNSIGNED-PAYLOAD" \
		"http://127.0.0.1:$((port + 5))/roomlog" <<<"user = roomlog:$password"
}

start_node() {
	local n=$1
	shift
	AWS_ACCESS_KEY_ID=roomlog AWS_SECRET_ACCESS_KEY=$password AWS_EC2_METADATA_DISABLED=true \
		AWS_CONFIG_FILE=/dev/null AWS_SHARED_CREDENTIALS_FILE=/dev/null \
		ROOMLOG_META="postgres://roomlog:$password@127.0.0.1:$((port + 4))/postgres?sslmode=disable" \
		ROOMLOG_STORE="s3://roomlog?endpoint=http://127.0.0.1:$((port + 5))" \
		ROOMLOG_JWT_SECRET=$(<"$work/jwt-secret") \
		launch "node$n" $((port + n)) "is listening on" \
		"$roomlog" serve --listen 127.0.0.1:$((port + n)) "$@"
}

start_nginx() {
	local home=$work/nginx
	mkdir "$home"
	cat >"$home/nginx.conf" <<-END
		daemon off;
		pid pid;
		error_log stderr notice;
		events {}
		http {
			access_log off;
			client_body_temp_path temp;
			proxy_temp_path temp;
			fastcgi_temp_path temp;
			scgi_temp_path temp;
			uwsgi_temp_path temp;
			$(sed -e "s/listen 8080/listen 127.0.0.1:$port/" \
				-e "s/node1:8080/127.0.0.1:$((port + 1))/" \
				-e "s/node2:8080/127.0.0.1:$((port + 2))/" \
				-e "s/node3:8080/127.0.0.1:$((port + 3))/" "$here/nginx.conf")
		}
	END
	launch nginx "$port" "start worker process" nginx -p "$home" -c nginx.conf -e stderr
}

# launch NAME PORT READY COMMAND... starts a server, and waits until its log says READY.
launch() {
	local name=$1 port=$2 ready=$3 log=$work/logs/$1.log deadline=$((SECONDS + 60))
	shift 3
	: >"$log"
	set -m # a process group of its own keeps Ctrl-C from it, so that stop can choose the order
	"$@" </dev/null >>"$log" 2>&1 &
	pids=("$!" ${pids[@]+"${pids[@]}"})
	set +m
	until grep -q "$ready" "$log"; do
		if ! kill -0 "$!" 2>/dev/null || ((SECONDS > deadline)); then
			echo "$name did not start. If port $port is taken, set PORT to move the cluster. Its log:" >&2
			cat "$log" >&2
			exit 1
		fi
		sleep 0.1
	done
	printf '%-8s 127.0.0.1:%d  pid %d\n' "$name" "$port" "$!"
}

# stop goes from nginx inwards. Every one of the programs takes SIGINT as "stop promptly".
stop() {
	trap '' INT TERM HUP PIPE
	local pid
	for pid in ${pids[@]+"${pids[@]}"}; do
		# One that has ended is no longer a job, and its id may be another process's by now.
		[[ $'\n'$(jobs -pr)$'\n' == *$'\n'$pid$'\n'* ]] || continue
		kill -INT "$pid" && wait "$pid" || true
	done
	rm -rf "$work"
}

# Settings that are meant for a real deployment must not reach this one.
unset "${!AWS_@}" "${!ROOMLOG_@}" "${!MINIO_@}" "${!PG@}"
main "$@"
