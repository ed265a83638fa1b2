FROM python:3.12-slim
COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt '/source[postgres]' && rm -r /source
ENV CROWDTRIAL_CACHE=/tmp/crowdtrial MPLCONFIGDIR=/tmp/matplotlib
USER 1000:1000
WORKDIR /study
EXPOSE 8000
HEALTHCHECK --start-period=2m CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health')"]
CMD ["crowdtrial", "serve", "/study", "--live", "--host", "0.0.0.0"]
