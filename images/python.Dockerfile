# What Python functions need, and nothing of Headrace.
FROM python:3.15-slim
COPY requirements.txt /tmp/
RUN pip install --no-cache-dir -r /tmp/requirements.txt && rm /tmp/requirements.txt
