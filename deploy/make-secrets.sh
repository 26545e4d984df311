#!/bin/sh
# Writes the secrets that compose.yaml needs, and keeps those that are there. Needs openssl.
# Usage: AWS_ACCESS_KEY_ID=… AWS_SECRET_ACCESS_KEY=… deploy/make-secrets.sh [HOST_NAME]
set -eu
host=${1:-localhost}
folder=$(dirname "$0")/secrets
if [ ! -s "$folder/aws_credentials" ]; then
    : "${AWS_ACCESS_KEY_ID:?is needed for the lake}" "${AWS_SECRET_ACCESS_KEY:?is needed for the lake}"
fi
mkdir -p "$folder"
cd "$folder"
chmod 700 .

[ -s aws_credentials ] || printf '[default]\naws_access_key_id = %s\naws_secret_access_key = %s\n' \
    "$AWS_ACCESS_KEY_ID" "$AWS_SECRET_ACCESS_KEY" > aws_credentials
for name in postgres_password redis_password; do
    [ -s $name ] || openssl rand -hex 24 > $name
done
printf 'save ""\nrequirepass %s\n' "$(cat redis_password)" > redis_conf
[ -s secret_key ] || openssl rand -base64 32 | tr '+/' '-_' > secret_key
[ -s tls_key ] || openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 825 \
    -subj "/CN=$host" -addext "subjectAltName=DNS:$host" -keyout tls_key -out tls_certificate
if [ ! -s logins ]; then
    password=$(openssl rand -hex 16)
    hash=$(echo "$password" | openssl passwd -6 -stdin)
    echo "admin:$hash" > logins
    echo "The UI's login is admin, and its password is $password"
fi
# The containers read them as other users. The folder keeps this machine's users out.
chmod 644 ./*
