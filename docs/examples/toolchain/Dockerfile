# docker build --build-arg INDEX_URL=https://packages.example.com/simple --tag shop-worker .
FROM drew-worker:latest

# Add what the repository needs here, as root. A turn runs as another user, and cannot write outside its own folders.
# This example's package index has a certificate from the company's own authority.
COPY company-ca.crt /usr/local/share/ca-certificates/
RUN update-ca-certificates

# `setup` makes the environment in the home folder, which lasts as long as the checkout.
ARG INDEX_URL
ENV PIP_INDEX_URL=${INDEX_URL} PIP_CERT=/etc/ssl/certs/ca-certificates.crt PATH=/home/drew/venv/bin:${PATH}
