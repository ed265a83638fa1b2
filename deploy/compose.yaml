# See docs/deployment.md.
name: ${STUDY_NAME:?a lower-case name for the containers and volumes of this study}

services:
  server:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    user: ${STUDY_OWNER:?the user and group that own the study folder, as 1000:1000}
    volumes:
      - ${STUDY:?the study folder}:/study
      - type: bind
        source: ${BACKUPS:?a folder for backups, outside the study folder}
        target: /backups
        bind:
          create_host_path: false # Docker would make it root's.
    environment:
      CROWDTRIAL_DATABASE_URL: postgresql://crowdtrial:${POSTGRES_PASSWORD:?}@database/crowdtrial
      FORWARDED_ALLOW_IPS: "*" # Only Caddy can reach this container's port.
      CROWDTRIAL_DASHBOARD_PASSWORD:
      PROLIFIC_API_TOKEN:
      AWS_ACCESS_KEY_ID:
      AWS_SECRET_ACCESS_KEY:
    depends_on:
      database:
        condition: service_healthy
    restart: unless-stopped

  database:
    image: postgres:17
    environment:
      POSTGRES_USER: crowdtrial
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, crowdtrial]
      interval: 5s
    restart: unless-stopped

  caddy:
    image: caddy:2
    environment:
      HOST_NAME: ${HOST_NAME:?the host name in recruitment.public_url}
    ports: ["80:80", "443:443"]
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data
    restart: unless-stopped

volumes:
  database:
  certificates:
