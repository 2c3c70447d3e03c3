# Who may call Sluis, and whom it may call. The manual's settings page lists every key.
clients:
  - {id: admin, secret: "${ADMIN_SECRET}", all: true}

documentTypes:
  - {uuid: 3b7c1a0e-5f42-4d86-a9e3-0c6d8b2f7e15, omschrijving: Bijlage, vertrouwelijkheidaanduiding: intern}

# services:
#   - {kind: catalogi, url: "https://zaken.example.org/catalogi/api/v1", clientId: sluis, secret: "${CATALOGI_SECRET}"}
